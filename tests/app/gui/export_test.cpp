#include <QAction>
#include <QComboBox>
#include <QLineEdit>
#include <QMenu>
#include <QPlainTextEdit>

#include "tests/app/gui/window_fixture.h"

namespace tilescope::gui {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kSource = R"(import triton
import triton.language as tl

@triton.jit
def _twice(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)
)";

constexpr std::string_view kLaunch = R"toml(format = 1
grid = ["cdiv(n, BLOCK)"]
[args]
x = { dtype = "f32", shape = ["n"] }
out = { dtype = "f32", shape = ["n"] }
n = 1000
BLOCK = 128
)toml";

class ExportTest : public WindowTest {
 protected:
  void SetUp() override {
    WindowTest::SetUp();
    folder.write("twice.toml", kLaunch);
    ASSERT_TRUE(opens(folder.write("twice.py", kSource)));
  }

  void open_dialog() const {
    for (QAction* action : window->menu(Menu::File).actions()) {
      if (action->text().contains("&Kernel")) action->trigger();
    }
  }

  void click() const { child<QPushButton>("export-start").click(); }
  std::string outcome() const { return child<QPlainTextEdit>("export-outcome").toPlainText().toStdString(); }
};

TEST_F(ExportTest, WritesWhatIsOnTheScreenAndAsksBeforeReplacingAFile) {
  window->session().choose({.overrides = {{"n", "4096"}, {"BLOCK", "256"}}});
  ASSERT_TRUE(compiles());
  const std::string path = folder.write("twice_op.py", "mine");
  open_dialog();
  EXPECT_EQ(label("export-target"), path);

  const auto export_it = [this] {
    click();
    EXPECT_TRUE(settles());
  };
  EXPECT_THAT(answering(QMessageBox::Cancel, export_it), HasSubstr(path));
  EXPECT_EQ(read_file(path), "mine");
  answering(QMessageBox::Yes, export_it);
  EXPECT_THAT(read_file(path), HasSubstr("mutates_args=[\"out\"]"));
  EXPECT_THAT(outcome(), HasSubstr("n to be a multiple of 16"));
  EXPECT_THAT(outcome(), HasSubstr("cdiv(n, 256)"));
}

TEST_F(ExportTest, AnUnsavedMistakeStopsALauncherAndGoesIntoAReproducer) {
  retype("2 * ", "thrice * ");
  ASSERT_TRUE(settles());
  open_dialog();
  child<QComboBox>("export-form").setCurrentText("C launcher");
  click();
  ASSERT_TRUE(settles());
  EXPECT_THAT(outcome(), HasSubstr("thrice"));
  EXPECT_THAT(outcome(), Not(HasSubstr("Wrote")));

  child<QComboBox>("export-form").setCurrentText("Reproducer");
  child<QLineEdit>("export-name").setText("bug");
  click();
  ASSERT_TRUE(settles());
  EXPECT_THAT(read_file(folder.file("bug_repro.py")), HasSubstr("thrice * tl.load"));
}

}  // namespace
}  // namespace tilescope::gui
