#include <QCheckBox>
#include <QLineEdit>
#include <QSpinBox>
#include <QTableView>
#include <QToolTip>
#include <QTreeWidget>
#include <csignal>

#include "app/gui/views/errors_view.h"
#include "app/gui/views/plane_view.h"
#include "tests/app/gui/window_fixture.h"

namespace tilescope::gui {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kKernel = R"(import triton
import triton.language as tl

@triton.jit
def copy(x, out, n, SIDE: tl.constexpr):
    rows = tl.program_id(0) * SIDE + tl.arange(0, SIDE)[:, None]
    for step in range(2):
        columns = (tl.program_id(1) * 2 + step) * SIDE + tl.arange(0, SIDE)[None, :]
        value = tl.load(x + rows * n + columns, mask=columns < n)
        value += tl.where((rows == 700) & (columns == 300), 9000.0, 0.0)
        tl.store(out + rows * n + columns, value, mask=columns < n)
)";
constexpr int kStoreLine = 10;

class Inspecting : public WindowTest {
 protected:
  void SetUp() override {
    WindowTest::SetUp();
    folder.write("copy.py", kKernel);
    folder.write("reference.py", "def same(x): return {'out': x}\n");
    ASSERT_TRUE(opens(folder.write("launch.toml", R"(source = 'copy.py'
grid = [32, 16]
[args]
x = { dtype = 'f32', shape = [1024, 1000], init = 'arange' }
out = { dtype = 'f32', shape = [1024, 1000] }
n = 1000
SIDE = 32
[reference]
python = 'reference.py:same'
)")));
  }

  void run_and_show_errors() const {
    window->session().trust_file();
    press("F5");
    ASSERT_TRUE(settles());
    auto& outputs = child<QTreeWidget>("outputs");
    ASSERT_EQ(outputs.topLevelItemCount(), 1);
    click_row(outputs);
    ASSERT_TRUE(window->shows(View::Errors));
    QApplication::processEvents();
    ASSERT_TRUE(settles());
  }

  static void click_row(QTreeWidget& table) {
    QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, table.visualItemRect(table.topLevelItem(0)).center());
  }

  PlaneView& map() const { return window->errors_view().map(); }
  QColor color_at(int64_t row, int64_t column) const {
    return map().grab().toImage().pixelColor(map().point_of(row, column));
  }

  void hover(int line, const std::string& name) const {
    const int column = static_cast<int>(editor().text(line).indexOf(to_qt(name)));
    const Word word{{editor().path(), line + 1, column + 1}, name};
    const QPoint point = editor().rectangle_of(word).center();
    QMouseEvent move(QEvent::MouseMove, point, editor().viewport()->mapToGlobal(point), Qt::NoButton, {}, {});
    QApplication::sendEvent(editor().viewport(), &move);
    ASSERT_TRUE(eventually([&] { return window->tiles().word() == word && !window->busy(); }));
  }

  std::string cell(int row, int column) const {
    return child<QTableView>("tile-grid").model()->index(row, column).data().toString().toStdString();
  }
};

TEST_F(Inspecting, OneWrongElementIsSeenInTheMapAndLeadsToItsStoreAndProgram) {
  ASSERT_NO_FATAL_FAILURE(run_and_show_errors());
  EXPECT_THAT(label("output-remarks"), HasSubstr("tolerance: "));
  const uint8_t wrong = window->errors().errors()->worst.at(0).grade;
  EXPECT_EQ(color_at(700, 300), theme().error_color(wrong));
  EXPECT_EQ(color_at(110, 100), theme().error_color(grade::kExact));

  QTest::mouseClick(&map(), Qt::LeftButton, {}, map().point_of(700, 300));
  ASSERT_TRUE(settles());
  EXPECT_THAT(label("picked-element"), HasSubstr("out[700, 300] is 709300, expected 700300"));
  EXPECT_EQ(editor().caret_line(), kStoreLine);
  EXPECT_THAT(window->tiles().program(), ElementsAre(21, 4, 0));

  for (int step = 0; step < 7; ++step) QTest::keyClick(&map(), Qt::Key_Plus);
  ASSERT_TRUE(settles());
  EXPECT_EQ(map().map_at(700, 300).cell_around(700, 300), (Region{700, 300, 1, 1}));
  EXPECT_EQ(color_at(700, 300), theme().error_color(wrong));
  EXPECT_EQ(color_at(700, 301), theme().error_color(grade::kExact));

  QTest::mouseClick(&child<QPushButton>("show-tile"), Qt::LeftButton);
  ASSERT_TRUE(settles());
  EXPECT_THAT(label("tile-facts"), HasSubstr("store of 1024 elements in out[672..703, 288..319]"));
}

TEST_F(Inspecting, WithoutItsWorkerARunKeepsItsOverviewAndItsWorstElements) {
  ASSERT_NO_FATAL_FAILURE(run_and_show_errors());
  Report whole = *window->runner().report();
  whole.stages = {window->session().main_build().stage("tile")->listing};
  const std::string saved = folder.write("saved.json", report_to_json(whole));
  kill(static_cast<pid_t>(window->runner().worker().process_id()), SIGKILL);
  EXPECT_TRUE(eventually([&] { return label("map-note").find("is gone") != std::string::npos; }));
  retype("import triton", "import triton\r");
  click_row(child<QTreeWidget>("worst"));
  EXPECT_EQ(editor().caret_line(), kStoreLine + 1);

  window->save_all();
  ASSERT_TRUE(opens(saved));
  EXPECT_THAT(label("map-note"), HasSubstr("A saved report holds only an overview"));
  EXPECT_EQ(color_at(700, 300), theme().error_color(window->errors().errors()->worst.at(0).grade));
  QTest::mouseClick(&map(), Qt::LeftButton, {}, map().point_of(700, 300));
  EXPECT_THAT(label("picked-element"), HasSubstr("Program (21, 4) wrote it at copy.py:11"));
}

TEST_F(Inspecting, AHoveredTileFollowsTheProgramTheTurnAndEdits) {
  ASSERT_NO_FATAL_FAILURE(hover(7, "columns"));
  EXPECT_THAT(QToolTip::text().toStdString(), HasSubstr("from 0 to 31"));
  press("Ctrl+5");
  EXPECT_EQ(label("tile-title"), "columns: i32[1, 32]");
  child<QSpinBox>("program-1").stepDown();
  child<QSpinBox>("turn-0").stepUp();
  ASSERT_TRUE(settles());
  EXPECT_EQ(cell(0, 1), "993");

  retype("(tl.program_id(1) * 2", "1 + (tl.program_id(1) * 2");
  retype("import triton", "import triton\r");
  ASSERT_TRUE(settles());
  EXPECT_EQ(window->tiles().word()->position.line, 9);
  EXPECT_EQ(cell(0, 1), "994");

  ASSERT_NO_FATAL_FAILURE(hover(9, "load"));
  EXPECT_THAT(label("tile-facts"), HasSubstr("load of 224 elements in x[0..31, 993..999]; 800 masked off"));
  auto& footprint = *static_cast<PlaneView*>(&child<QWidget>("footprint"));
  QApplication::processEvents();
  EXPECT_EQ(footprint.grab().toImage().pixelColor(footprint.point_of(16, 995)), theme().accent);

  retype("range(2)", "range(1)");
  ASSERT_TRUE(settles());
  EXPECT_THAT(label("tile-remark"), HasSubstr("did not run in program (0, 15): the loop at line 8 makes 1 turn"));
  ASSERT_NO_FATAL_FAILURE(hover(6, "SIDE"));
  EXPECT_EQ(label("tile-remark"), "SIDE is a constexpr: 32");
  retype("range(1)", "range(1");
  ASSERT_TRUE(settles());
  EXPECT_THAT(label("tile-remark"), HasSubstr("there is no tile IR"));
}

TEST_F(Inspecting, TheRunPanelsOptionsReachTheRun) {
  QTest::mouseClick(&child<QCheckBox>("full"), Qt::LeftButton, {}, {8, 8});
  child<QLineEdit>("seed").setFocus();
  type("42");
  EXPECT_FALSE(child<QCheckBox>("sanitize").isEnabled());
  JobRequest request;
  window->runner().add_run_options(request);
  EXPECT_TRUE(request.full);
  ASSERT_NO_FATAL_FAILURE(run_and_show_errors());
  EXPECT_EQ(window->runner().report()->run->seed, 42);
}

TEST(MapRaster, OneLoudCellOutlastsShrinking) {
  CellMap map({0, 0, 512, 512}, 512, 512 * 512);
  std::ranges::fill(map.cells, 2);
  map.cells[map.place_of(301, 203)] = 20;
  MapRaster raster({0, 0.125, 64}, {0, 0.125, 64}, 18);
  raster.draw(map);
  EXPECT_EQ(std::ranges::count(raster.pixels(), 20), 9);
  EXPECT_EQ(raster.pixels()[301 / 8 * 64 + 203 / 8], 20);
}

}  // namespace
}  // namespace tilescope::gui
