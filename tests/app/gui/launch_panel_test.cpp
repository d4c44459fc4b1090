#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QTreeWidget>

#include "app/gui/models/value_rows.h"
#include "core/process.h"
#include "tests/app/gui/window_fixture.h"

namespace tilescope::gui {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kSource = R"(import triton
import triton.language as tl


@triton.jit
def blend(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, mask=at < n) * 0.5, mask=at < n)


@triton.autotune([triton.Config({"BLOCK": 64}, num_warps=2, maxnreg=64), triton.Config({"BLOCK": 512}, num_warps=8)], [])
@triton.jit
def tuned(out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), 1.0)
)";

constexpr const char* kLaunch = R"toml(# Mine.
kernel = "blend"
grid = [
  "cdiv(n, BLOCK)",  # one axis
]

[args]
x = { dtype = "f32", shape = ["n"] }  # the input
n = 1000
BLOCK = 256  # guessed

[args.out]
dtype = "f32"
shape = ["n"]
)toml";

std::string replaced(const std::string& text, const QString& old_text, const QString& new_text) {
  return to_qt(text).replace(old_text, new_text).toStdString();
}

class LaunchPanelTest : public WindowTest {
 protected:
  testing::AssertionResult opens_source(const std::string& launch = {}) const {
    if (!launch.empty()) folder.write("k.toml", launch);
    const testing::AssertionResult result = opens(folder.write("k.py", kSource));
    press("Ctrl+L");
    settles();
    return result;
  }

  QTreeWidget& tree() const { return child<QTreeWidget>("values"); }

  /// "x", or "x.dtype".
  QTreeWidgetItem& row(const QString& name) const {
    QTreeWidgetItem* item =
        tree()
            .findItems(name.section('.', 0, 0), Qt::MatchExactly | Qt::MatchCaseSensitive | Qt::MatchRecursive)
            .value(0);
    for (int i = 0; item != nullptr && i < item->childCount(); ++i) {
      if (item->child(i)->text(0) == name.section('.', 1)) return *item->child(i);
    }
    check(item != nullptr && !name.contains('.'), "the form has no " + name.toStdString());
    return *item;
  }

  std::string value(const QString& name) const { return row(name).text(1).toStdString(); }
  std::string mark(const QString& name) const { return row(name).text(2).toStdString(); }
  std::string under(const QString& name) const { return tree().itemBelow(&row(name))->text(0).toStdString(); }
  std::string launch_text() const { return window->editors().editor(folder.file("k.toml"))->contents(); }

  void click(const QString& name, int column = 1) const {
    tree().scrollToItem(&row(name));
    const QRect cell = tree().visualRect(tree().indexFromItem(&row(name), column));
    QTest::mouseClick(tree().viewport(), Qt::LeftButton, {}, cell.center());
  }

  void click_button(const QString& name) const {
    auto& button = child<QAbstractButton>(name);
    ASSERT_TRUE(button.isVisible());
    QTest::mouseClick(&button, Qt::LeftButton, {}, QPoint(8, button.height() / 2));
  }

  testing::AssertionResult sets(const QString& name, const QString& text) const {
    click(name);
    press("Del");
    type(text);
    press("Return");
    return compiles();
  }
};

TEST_F(LaunchPanelTest, AGuessIsCorrectedWrittenAndThereAfterReopening) {
  ASSERT_TRUE(opens_source());
  EXPECT_EQ(mark("BLOCK"), "guessed");
  EXPECT_EQ(row("BLOCK").parent()->text(0), "Constexprs");
  EXPECT_EQ(row("n").parent()->text(0), "Arguments");
  ASSERT_TRUE(sets("BLOCK", "32"));
  EXPECT_EQ(mark("BLOCK"), "temporary");
  EXPECT_THAT(text_of("tile"), HasSubstr("[32]"));
  ASSERT_TRUE(sets("x", "bf16[n]"));
  EXPECT_THAT(text_of("tile"), HasSubstr("bf16"));
  EXPECT_FALSE(is_file(folder.file("k.toml")));

  // What is still being typed goes into the file too.
  click("grid");
  type("cdiv(n, BLOCK)");
  click_button("launch-write");
  ASSERT_TRUE(compiles());
  const std::string listing = text_of("sass");
  const std::string written = read_file(folder.file("k.toml"));
  EXPECT_THAT(written, HasSubstr("\nBLOCK = 32\n"));
  EXPECT_THAT(written, HasSubstr("\nx = { dtype = \"bf16\", shape = [\"n\"] }\n"));
  EXPECT_THAT(written, HasSubstr("\ngrid = [\"cdiv(n, BLOCK)\"]\n"));
  EXPECT_EQ(launch_text(), written);
  EXPECT_TRUE(window->session().choices().overrides.empty());

  start(TILESCOPE_PROGRAM);
  ASSERT_TRUE(opens_source());
  EXPECT_EQ(text_of("sass"), listing);
  EXPECT_EQ(value("BLOCK") + mark("BLOCK"), "32");
  EXPECT_EQ(mark("n"), "guessed");
  click("n");
  press("Return");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(mark("n"), "");
  EXPECT_EQ(current_guesses(window->session()).size(), 1) << "only out is left";
}

TEST_F(LaunchPanelTest, KeysThatEditLinesLeaveTheSourceAloneWhileAFieldIsTypedIn) {
  ASSERT_TRUE(opens_source());
  click("BLOCK");
  for (const char* keys : {"Ctrl+D", "Alt+Up", "Ctrl+/"}) press(keys);
  EXPECT_EQ(editor().contents(), kSource);
}

TEST_F(LaunchPanelTest, AnotherKernelsLaunchFileIsNotReplaced) {
  ASSERT_TRUE(opens_source(kLaunch));
  QTest::keyClick(&child<QComboBox>("kernel"), Qt::Key_Down);
  ASSERT_TRUE(compiles());
  click_button("launch-write");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(read_file(folder.file("k.toml")), kLaunch);
  EXPECT_EQ(window->session().report().launch_file, folder.file("k_tuned.toml"));
  EXPECT_EQ(label("launch-file"), "k_tuned.toml");
}

TEST_F(LaunchPanelTest, EachEditIsOneSmallStepOfTheTextThatCanBeUndone) {
  const std::string original = replaced(kLaunch, "\n", "\r\n");
  ASSERT_TRUE(opens_source(original));
  ASSERT_TRUE(sets("BLOCK", "64"));
  std::string expected = replaced(original, "256  # guessed", "64");
  EXPECT_EQ(launch_text(), expected);
  EXPECT_EQ(mark("BLOCK"), "");
  EXPECT_THAT(text_of("tile"), HasSubstr("[64]"));
  EXPECT_EQ(editor().path(), folder.file("k.py"));
  press("Ctrl+Z");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(launch_text(), original);
  EXPECT_EQ(value("BLOCK") + " " + mark("BLOCK"), "256 guessed");
  press("Ctrl+Shift+Z");
  ASSERT_TRUE(compiles());

  click("out", 0);
  ASSERT_TRUE(sets("out.role", "out"));
  ASSERT_TRUE(sets("Let", "rows = 2"));
  ASSERT_TRUE(sets("x", "f16[rows, n]"));
  ASSERT_TRUE(sets("grid", "cdiv(n, BLOCK), 1"));
  ASSERT_TRUE(sets("num_warps", "2"));
  ASSERT_TRUE(sets("python", "ref.py:blend"));
  expected = replaced(expected, R"("f32", shape = ["n"])", R"("f16", shape = ["rows", "n"])");
  expected = replaced(expected, "axis\r\n", "axis\r\n  1,\r\n");
  expected += replaced("role = 'out'||[let]|rows = 2||[options]|num_warps = 2||[reference]|python = 'ref.py:blend'|",
                       "|", "\r\n");
  expected = replaced(expected, "'", "\"");
  EXPECT_EQ(launch_text(), expected);
  EXPECT_EQ(read_file(folder.file("k.toml")), original);
  press("Ctrl+S");
  EXPECT_EQ(read_file(folder.file("k.toml")), expected);
}

TEST_F(LaunchPanelTest, FollowsTheTextAndLeavesABrokenOneAlone) {
  ASSERT_TRUE(opens_source(kLaunch));
  window->go_to({folder.file("k.toml")});
  retype("1000", "77");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(value("n"), "77");
  retype("77", "7 7");
  ASSERT_FALSE(compiles());
  window->show_view(View::Launch);
  EXPECT_THAT(tree().topLevelItem(0)->text(0).toStdString(), HasSubstr("invalid TOML"));
  const std::string broken = launch_text();
  EXPECT_FALSE(sets("BLOCK", "64"));
  EXPECT_EQ(launch_text(), broken);
  EXPECT_EQ(value("BLOCK"), "256");
}

TEST_F(LaunchPanelTest, ABadValueShowsItsErrorUnderItsField) {
  for (const char* launch : {"", kLaunch}) {
    start(TILESCOPE_PROGRAM);
    ASSERT_TRUE(opens_source(launch));
    EXPECT_FALSE(sets("n", "4 * rwos"));
    EXPECT_THAT(under("n"), testing::StartsWith("name 'rwos' is not defined"));
    EXPECT_EQ(value("n"), "4 * rwos");
    ASSERT_TRUE(sets("n", "64"));

    EXPECT_FALSE(sets("BLOCK", "100"));
    EXPECT_THAT(under("BLOCK"), HasSubstr("power of"));
    ASSERT_TRUE(sets("BLOCK", "128"));

    EXPECT_TRUE(sets("x", "f16[n"));
    EXPECT_THAT(under("x"), HasSubstr("brackets"));
    EXPECT_EQ(value("x"), "f16[n");
    EXPECT_FALSE(sets("x", "f17[n]"));
    EXPECT_THAT(under("x.dtype"), HasSubstr("unknown dtype 'f17'"));
    EXPECT_TRUE(sets("x.dtype", "f16"));
    EXPECT_EQ(under("x.dtype"), "shape");
  }
}

TEST_F(LaunchPanelTest, TemporaryValuesAreInSightAndGiveWayToEdits) {
  ASSERT_TRUE(opens_source(kLaunch));
  const Overrides& overrides = window->session().choices().overrides;
  click_button("launch-temporary");
  ASSERT_TRUE(sets("BLOCK", "32"));
  ASSERT_TRUE(sets("n", "50"));
  ASSERT_TRUE(sets("num_warps", "1"));
  EXPECT_EQ(launch_text(), kLaunch);
  EXPECT_EQ(mark("n"), "temporary");
  EXPECT_EQ(label("launch-overrides"), "Temporary: BLOCK=32; n=50; num_warps=1");

  click_button("launch-temporary");
  ASSERT_TRUE(sets("BLOCK", "64"));
  EXPECT_THAT(text_of("tile"), HasSubstr("[64]"));
  window->go_to({folder.file("k.toml")});
  retype("1000", "77");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(overrides, (Overrides{{"num_warps", "1"}}));

  click_button("launch-keep");
  ASSERT_TRUE(compiles());
  EXPECT_TRUE(overrides.empty());
  EXPECT_THAT(launch_text(), HasSubstr("[options]\nnum_warps = 1\n"));
}

TEST_F(LaunchPanelTest, ACompileThatEndsLeavesTheTypingAlone) {
  ASSERT_TRUE(opens_source(kLaunch));
  click("n");
  type("nothing");
  press("Tab");
  type("12");
  const QPointer<QWidget> field = QApplication::focusWidget();
  ASSERT_FALSE(compiles());
  EXPECT_THAT(under("n"), HasSubstr("nothing"));
  window->session().choose({.overrides = {{"n", "5"}, {"BLOCK", "16"}}});
  ASSERT_TRUE(compiles());
  ASSERT_EQ(QApplication::focusWidget(), field);
  type("8");
  click("num_stages");
  type("2");
  press("Return");
  ASSERT_TRUE(compiles());
  EXPECT_THAT(launch_text(), HasSubstr("BLOCK = 128\n"));
  EXPECT_THAT(launch_text(), HasSubstr("num_stages = 2\n"));
}

TEST_F(LaunchPanelTest, WorksByKeyboardAndByTheListsOfAField) {
  ASSERT_TRUE(opens_source(kLaunch));
  ASSERT_EQ(QApplication::focusWidget(), &tree());
  for (const char* key : {"Home", "Down", "Right", "Down", "Return", "Down", "Down"}) press(key);
  EXPECT_EQ(launch_text(), kLaunch);
  press("Return");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(value("x"), "f16[n]");

  press("Return");
  press("Alt+Down");
  ASSERT_NE(QApplication::activePopupWidget(), nullptr);
  QWidget* list = QApplication::activePopupWidget()->findChild<QAbstractItemView*>();
  QTest::keyClick(list, Qt::Key_Up);
  QTest::keyClick(list, Qt::Key_Return);
  ASSERT_TRUE(compiles());
  EXPECT_EQ(value("x"), "bf16[n]");

  window->activateWindow();
  ASSERT_TRUE(QTest::qWaitForWindowActive(window.get()));
  press("Down");
  press("Down");
  type("o");
  type("nes");
  press("Return");
  ASSERT_TRUE(compiles());
  EXPECT_THAT(launch_text(), HasSubstr(R"(init = "ones" })"));
  press("Del");
  type("z");
  press("Esc");
  ASSERT_TRUE(compiles());
  EXPECT_THAT(launch_text(), Not(HasSubstr("init")));
}

TEST_F(LaunchPanelTest, AnAutotuneConfigurationIsOneEdit) {
  const std::string launch = "kernel = 'tuned'\ngrid = [1]\n[args]\nout = { dtype = 'f32', shape = ['BLOCK'] }\n";
  ASSERT_TRUE(opens_source(launch));
  EXPECT_EQ(mark("Autotune.1"), "in use");
  EXPECT_EQ(mark("BLOCK"), "guessed");
  click("Autotune.1", 0);
  ASSERT_TRUE(compiles());
  EXPECT_THAT(launch_text(), HasSubstr("maxnreg = 64"));
  click("Autotune.2", 0);
  ASSERT_TRUE(compiles());
  EXPECT_EQ(launch_text(), launch + "BLOCK = 512\n\n[options]\nnum_stages = 3\nnum_warps = 8\n");
  EXPECT_EQ(mark("Autotune.1") + "," + mark("Autotune.2"), ",in use");
  EXPECT_THAT(text_of("tile"), HasSubstr("[512]"));
  press("Ctrl+Z");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(mark("Autotune.1"), "in use");
}

TEST_F(LaunchPanelTest, AcceptingEveryGuessChangesNoCode) {
  ASSERT_TRUE(opens(folder.write("typed.py", R"(import triton, triton.language as tl
@triton.jit
def k(x, tiles, T: tl.constexpr, MODE: tl.constexpr):
    if MODE == "twice":
        tl.store(x + tl.arange(0, 16), tl.load(x).to(T) * 2)
        tiles.store([0, 0], tiles.load([0, 0]) + 1)
)")));
  press("Ctrl+L");
  const std::string before = text_of("tile");
  while (!current_guesses(window->session()).empty()) {
    const Guess guess = current_guesses(window->session()).front();
    click(to_qt(guess.name));
    press("Return");
    ASSERT_TRUE(compiles()) << guess.name;
    ASSERT_EQ(mark(to_qt(guess.name)), "temporary") << guess.name;
    ASSERT_THAT(current_guesses(window->session()), Not(testing::Contains(guess)));
  }
  EXPECT_EQ(text_of("tile"), before);
  click_button("launch-write");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(text_of("tile"), before);
  EXPECT_THAT(read_file(folder.file("typed.toml")), Not(HasSubstr("# guessed")));
}

TEST_F(LaunchPanelTest, CudaGetsItsArgumentsBlockAndSharedMemory) {
  ASSERT_TRUE(opens(folder.write("k.cu", "__global__ void fill(float* out, int n) { out[threadIdx.x] = n; }\n")));
  press("Ctrl+L");
  EXPECT_THAT(under("Arguments"), HasSubstr("needs a launch file"));
  EXPECT_FALSE(sets("Arguments", "out = f32[64]"));
  ASSERT_TRUE(sets("Arguments", "n = 3"));
  ASSERT_TRUE(sets("block", "32, 2"));
  click_button("launch-write");
  ASSERT_TRUE(compiles());
  ASSERT_TRUE(sets("shared_bytes", "4 * 64"));
  ASSERT_TRUE(sets("nvrtc_flags", "-DA=1 --use_fast_math"));
  EXPECT_THAT(launch_text(), HasSubstr("block = [32, 2]\nshared_bytes = \"4 * 64\"\n"));
  const Report& report = window->session().report();
  EXPECT_EQ(report.abi.size(), 2);
  EXPECT_EQ(report.binary->dynamic_shared_bytes, 256);
  EXPECT_EQ(report.launch->options.nvrtc_flags.size(), 2);
}

TEST_F(LaunchPanelTest, ASavedReportIsReadOnly) {
  folder.write("k.py", kSource);
  const ProcessResult saved = run_process({{TILESCOPE_PROGRAM, "compile", folder.write("k.toml", kLaunch), "--json"}});
  ASSERT_TRUE(opens(folder.write("saved.json", saved.out)));
  press("Ctrl+L");
  EXPECT_TRUE(sets("BLOCK", "64"));
  EXPECT_EQ(value("BLOCK") + " " + mark("BLOCK"), "256 guessed");
  EXPECT_EQ(launch_text(), kLaunch);
  EXPECT_TRUE(window->session().choices().overrides.empty());
  EXPECT_THAT(label("launch-file"), HasSubstr("read-only"));
}

}  // namespace
}  // namespace tilescope::gui
