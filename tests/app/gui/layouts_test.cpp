#include <QComboBox>
#include <QToolTip>
#include <csignal>

#include "app/gui/views/layout_card.h"
#include "tests/app/gui/window_fixture.h"

namespace tilescope::gui {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kKernel = R"(import triton
import triton.language as tl

@triton.jit
def doubled(v):
    twice = v + v
    return twice

@triton.jit
def turn(x, out, SIDE: tl.constexpr):
    i = tl.arange(0, SIDE)
    at = i[:, None] * SIDE + i[None, :]
    tile = tl.load(x + at)
    turned = tl.trans(doubled(tile))
    tl.store(out + at, turned)
)";
constexpr int kLoadLine = 12;

class LayoutViewer : public WindowTest {
 protected:
  void SetUp() override {
    WindowTest::SetUp();
    folder.write("turn.py", kKernel);
    ASSERT_TRUE(opens(folder.write("launch.toml", R"(source = 'turn.py'
kernel = 'turn'
grid = [1]
[args]
x = { dtype = 'f32', shape = [64, 64], init = 'arange' }
out = { dtype = 'f32', shape = [64, 64] }
SIDE = 64
)")));
  }

  Word word_at(int line, const std::string& name) const {
    return {{editor().path(), line + 1, static_cast<int>(editor().text(line).indexOf(to_qt(name))) + 1}, name};
  }

  void click_word(int line, const std::string& name) const {
    editor().setFocus();
    editor().ensureLineVisible(line);
    QTest::mouseClick(editor().viewport(), Qt::LeftButton, {}, editor().rectangle_of(word_at(line, name)).center());
  }

  static void move_pointer(QWidget& widget, QPoint point) {
    QMouseEvent move(QEvent::MouseMove, point, widget.mapToGlobal(point), Qt::NoButton, {}, {});
    QApplication::sendEvent(&widget, &move);
  }

  void show_layout_of(int line, const std::string& name) const {
    click_word(line, name);
    press("Ctrl+Shift+L");
    ASSERT_TRUE(shows_tile(name + ": "));
  }

  bool shows_tile(const std::string& title) const {
    return eventually([&] { return !window->busy() && chosen("layout-names").find(title) != std::string::npos; });
  }

  static bool tip_says(const QString& text) {
    return eventually([&] { return QToolTip::isVisible() && QToolTip::text().contains(text); });
  }

  std::string chosen(const QString& box) const { return child<QComboBox>(box).currentText().toStdString(); }
  LayoutGrid& grid() const { return static_cast<LayoutGrid&>(child<QWidget>("layout-grid")); }
  QColor colour_at(int row, int column) const {
    return grid().grab().toImage().pixelColor(grid().point_of(row, column));
  }
};

TEST_F(LayoutViewer, FollowsTheCaretAndNamesTheHoldersOfAnElement) {
  ASSERT_NO_FATAL_FAILURE(show_layout_of(kLoadLine, "tile"));
  EXPECT_EQ(chosen("layout-names"), "13   tile: f32[64, 64]");
  EXPECT_EQ(label("layout-toolchain"), "embedded");
  EXPECT_THAT(label("layout-summary"),
              HasSubstr("Each thread holds 32 elements, in 8 runs of 4 neighbouring columns."));

  move_pointer(grid(), grid().point_of(0, 0));
  EXPECT_EQ(label("layout-holders"), "[0, 0]  warp 0, lane 0, register 0");
  press("Ctrl+Shift+L");
  ASSERT_TRUE(grid().hasFocus());
  for (const char* key : {"Down", "Down", "Down", "Shift+Down", "Shift+Right", "Right"}) press(key);
  EXPECT_EQ(label("layout-holders"), "[10, 9]  warp 1, lane 2, register 5");
  EXPECT_EQ(grid().lit().size(), 32);
  EXPECT_EQ(grid().lit().front(), 2 * 64 + 8);
  EXPECT_EQ(colour_at(50, 10), theme().text);

  click_word(kLoadLine - 2, "i =");
  ASSERT_TRUE(shows_tile("i: i32[64]"));
  move_pointer(grid(), grid().point_of(0, 0));
  EXPECT_THAT(label("layout-holders"), HasSubstr("lanes 0"));
  EXPECT_THAT(chosen("layout-placements"), HasSubstr("/2  In registers, computed"));
}

TEST_F(LayoutViewer, APickedLineOfTheListingAndTheListChooseATileAndItsBuffer) {
  window->pane("layout").raise();
  QApplication::processEvents();
  click_line(view("layout"), line_with(view("layout"), "= convert"));
  press("Ctrl+Shift+L");
  ASSERT_TRUE(shows_tile("twice: "));
  EXPECT_THAT(chosen("layout-placements"), HasSubstr("3/3  In registers, converted through shared memory"));

  QTest::keyClick(&child<QComboBox>("layout-placements"), Qt::Key_Up);
  EXPECT_EQ(chosen("layout-colouring"), "By bank");
  EXPECT_THAT(label("layout-summary"), HasSubstr("16384 bytes"));
  move_pointer(grid(), grid().point_of(0, 0));
  EXPECT_EQ(label("layout-holders"), "[0, 0]  byte 0, bank 0");
  EXPECT_EQ(grid().lit().size(), 64 * 64 / kBanks);

  QTest::keyClick(&child<QComboBox>("layout-names"), Qt::Key_Home);
  EXPECT_THAT(chosen("layout-names"), HasSubstr("5   v: f32[64, 64], called at line 14"));
  EXPECT_THAT(view("layout").highlight().exact, testing::ElementsAre(line_with(view("layout"), "%tile = load")));
}

TEST_F(LayoutViewer, TheTileStaysThroughEditsAndIsMarkedWhenStale) {
  ASSERT_NO_FATAL_FAILURE(show_layout_of(kLoadLine, "tile"));
  retype("import triton", "import triton\r");
  ASSERT_TRUE(shows_tile("14   tile: f32[64, 64]"));
  retype("tl.trans", "tl.no_such_function");
  ASSERT_TRUE(settles());
  EXPECT_TRUE(child<QLabel>("layout-stale").isVisible());
  EXPECT_THAT(label("layout-remark"), HasSubstr("embedded has made no layouts"));
  EXPECT_THAT(chosen("layout-names"), HasSubstr("tile: "));

  ASSERT_TRUE(opens(folder.write("code.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }\n")));
  EXPECT_THAT(label("layout-hint"), HasSubstr("Only Triton and cuTile"));
  EXPECT_FALSE(grid().isVisible());
}

TEST_F(LayoutViewer, OneTooltipHasTheTypeTheLayoutAndTheValues) {
  editor().ensureLineVisible(5);
  move_pointer(*editor().viewport(), editor().rectangle_of(word_at(5, "twice")).center());
  ASSERT_TRUE(tip_says("from 0 to 8190"));
  ASSERT_TRUE(tip_says("twice: f32[64, 64]"));
  ASSERT_TRUE(tip_says("4 neighbouring columns"));
  EXPECT_THAT(QToolTip::text().toStdString(), AllOf(HasSubstr("Layouts by embedded"), HasSubstr("from 0 to 8190")));

  click_word(kLoadLine - 2, "SIDE");
  press("Ctrl+Shift+I");
  EXPECT_TRUE(tip_says("SIDE: constexpr 64"));
  press("Left");
  EXPECT_TRUE(eventually([] { return !QToolTip::isVisible(); }));
}

TEST_F(LayoutViewer, TheTypeDoesNotWaitForTheInterpreter) {
  click_word(kLoadLine - 1, "at");
  press("Ctrl+Shift+I");
  ASSERT_TRUE(tip_says("from 0 to 4095"));
  const auto interpreter = static_cast<pid_t>(window->tiles().worker().process_id());
  ASSERT_GT(interpreter, 0);
  kill(interpreter, SIGSTOP);
  click_word(kLoadLine, "tile");
  press("Ctrl+Shift+I");
  EXPECT_TRUE(tip_says("tile: f32[64, 64]"));
  EXPECT_THAT(QToolTip::text().toStdString(), AllOf(HasSubstr("4 neighbouring columns"), Not(HasSubstr("mean"))));
  kill(interpreter, SIGCONT);
  EXPECT_TRUE(tip_says("mean"));
}

TEST_F(LayoutViewer, AnInstalledTritonShowsItsOwnLayoutsOrNone) {
  ASSERT_NO_FATAL_FAILURE(show_layout_of(kLoadLine, "tile"));
  window->session().choose_toolchain("triton@3.6.0");
  ASSERT_TRUE(settles());
  EXPECT_THAT(label("layout-hint"), HasSubstr("not trusted"));
  EXPECT_FALSE(grid().isVisible());

  window->session().trust_file();
  ASSERT_TRUE(settles());
  if (window->session().report().status == ExitStatus::MachineLacks) GTEST_SKIP() << "needs Triton 3.6.0";
  ASSERT_TRUE(shows_tile("tile: "));
  EXPECT_EQ(label("layout-toolchain"), "triton@3.6.0");
  EXPECT_THAT(child<QLabel>("layout-summary").toolTip().toStdString(),
              HasSubstr("#ttg.blocked&lt;{sizePerThread = [1, 4]"));
}

}  // namespace
}  // namespace tilescope::gui
