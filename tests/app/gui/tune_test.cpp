#include <QClipboard>
#include <QLineEdit>

#include "app/gui/views/chart.h"
#include "app/gui/views/table_view.h"
#include "tests/app/gui/window_fixture.h"
#include "tests/profiler/fake_driver/fake_driver.h"

namespace tilescope::gui {
namespace {

using testing::HasSubstr;

constexpr std::string_view kKernel = R"(import triton
import triton.language as tl

@triton.jit(do_not_specialize=['n', 'us', 'kind'])
def tunable(x, out, n, us, kind):
    i = tl.arange(0, 128)
    tl.store(out + i, 2 * tl.load(x + i))
)";

constexpr std::string_view kLaunch = R"(source = 'tunable.py'
grid = [1]
[args]
x = { dtype = 'f32', shape = [128] }
out = { dtype = 'f32', shape = [128] }
n = 128
us = 900  # the fake driver takes this long
kind = 0
)";

class Searching : public WindowTest {
 protected:
  void open_launch(const std::string& more) const {
    folder.write("tunable.py", kKernel);
    folder.write("reference.py", "open(__file__ + '.ran', 'w')\n");
    ASSERT_TRUE(opens(folder.write("tunable.toml", std::string(kLaunch) + more)));
  }

  void click(const QString& name) const { QTest::mouseClick(&child<QPushButton>(name), Qt::LeftButton); }
  TableView& table() const { return static_cast<TableView&>(child<QTreeView>("table-tuning")); }
  std::string cell(int row, int column) const {
    return table().model()->index(row, column).data().toString().toStdString();
  }
};

TEST_F(Searching, RanksPlotsAndWritesTheChosenCandidate) {
  const FakeDriver driver("cuda13");
  start(TILESCOPE_PROGRAM);
  window->runner().choose_device("cuda:0");
  open_launch("[tune]\nus = [600, 300]\nkind = [0, 1]\n");
  press("Ctrl+Alt+U");
  ASSERT_TRUE(settles());
  EXPECT_THAT(label("tune-headline"), HasSubstr("us=300 kind=0: 300 µs, 3.00x")) << label("tune-error");
  ASSERT_EQ(table().model()->rowCount(), 5);
  table().sortByColumn(1, Qt::DescendingOrder);
  EXPECT_EQ(cell(0, 1), "900");

  auto& plot = static_cast<Chart&>(child<QWidget>("tune-plot"));
  plot.repaint();
  ASSERT_EQ(plot.spots().size(), 3);
  const auto slower = std::ranges::find(plot.spots(), "us=600 kind=0: 600 µs", &Chart::Spot::tip);
  ASSERT_NE(slower, plot.spots().end());
  QTest::mouseClick(&plot, Qt::LeftButton, {}, slower->area.center().toPoint());
  EXPECT_EQ(cell(table().currentIndex().row(), 1), "600");
  click("tune-copy");
  EXPECT_THAT(QApplication::clipboard()->text().toStdString(), HasSubstr(R"(triton.Config({"us": 600, "kind": 0})"));
  click("tune-write");
  EXPECT_THAT(editor().contents(), HasSubstr("us = 600  # the fake driver takes this long"));
  EXPECT_THAT(read_file(folder.file("tunable.toml")), HasSubstr("us = 900"));

  table().row_chosen(4);
  EXPECT_THAT(label("tune-detail"), HasSubstr("where the reference has"));
  EXPECT_FALSE(child<QPushButton>("tune-write").isEnabled());
}

TEST_F(Searching, RunsNoReferenceWithoutTrustAndExplainsBadFields) {
  open_launch("[reference]\npython = 'reference.py:twice'\n");
  EXPECT_THAT(answering(QMessageBox::Cancel, [] { press("Ctrl+Alt+U"); }), HasSubstr("reference.py"));
  EXPECT_THAT(label("tune-error"), HasSubstr("trust"));
  EXPECT_FALSE(is_file(folder.file("reference.py.ran")));
  child<QLineEdit>("tune-vary").setText("us");
  click("tune-start");
  EXPECT_THAT(label("tune-error"), HasSubstr("as in BLOCK=64,128"));
}

}  // namespace
}  // namespace tilescope::gui
