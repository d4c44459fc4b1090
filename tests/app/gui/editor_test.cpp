#include <QClipboard>
#include <QListWidget>
#include <QToolButton>
#include <QTreeWidget>
#include <filesystem>

#include "app/gui/window/features.h"
#include "tests/app/gui/window_fixture.h"

namespace tilescope::gui {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kKernels = R"(import triton
import triton.language as tl
from lib import smooth

@triton.jit
def scale(x, out, n, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + index, mask=index < n)
    v = smooth(v * 3.0)
    tl.store(out + index, v, mask=index < n)

@triton.jit
def clear(out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), 0.0)
)";

constexpr const char* kHelper = R"(import triton
import triton.language as tl

@triton.jit
def smooth(v):
    return tl.sqrt(v)
)";

constexpr const char* kOther = "import triton\n@triton.jit\ndef rotary_embedding(x):\n    pass\n";

class Editing : public WindowTest {
 protected:
  void SetUp() override {
    WindowTest::SetUp();
    folder.write("p/pyproject.toml", "");
    folder.write("p/ops/lib/__init__.py", "from .math import smooth\n");
    helper = folder.write("p/ops/lib/math.py", kHelper);
    source = folder.write("p/ops/k.py", kKernels);
    window->session().noticed.connect([this](const std::string& text) { notice = text; });
    ASSERT_TRUE(opens(source));
  }

  QPoint point_of(const QString& text) const {
    const int line = line_with(editor(), text);
    if (!editor().shows_line(line)) editor().put_at_top(line);
    const long at = editor().positionFromLineIndex(line, static_cast<int>(editor().text(line).indexOf(text)));
    return QPoint(editor().SendScintilla(CodeView::SCI_POINTXFROMPOSITION, 0, at) + 2,
                  editor().SendScintilla(CodeView::SCI_POINTYFROMPOSITION, 0, at) + 4);
  }

  void click_on(const QString& text, Qt::KeyboardModifiers keys = {}) const {
    QTest::mouseClick(editor().viewport(), Qt::LeftButton, keys, point_of(text));
    editor().setFocus();
  }

  void start_line_after(const QString& text) const {
    click_on(text);
    press("End");
    press("Return");
  }

  std::string caret_text() const { return editor().text(editor().caret_line()).trimmed().toStdString(); }

  template <class Widget>
  Widget* shown(const QString& name) const {
    for (Widget* each : window->findChildren<Widget*>(name)) {
      if (each->isVisible()) return each;
    }
    return nullptr;
  }

  testing::AssertionResult counts(const QString& text) const {
    const QLabel* count = shown<QLabel>("match-count");
    if (count == nullptr) return testing::AssertionFailure() << "no count is shown";
    eventually([&] { return count->text() != "…"; });
    return testing::AssertionResult(count->text() == text) << count->text().toStdString();
  }

  QTreeWidget& tree() const { return child<QTreeWidget>("folder-tree"); }
  QTreeWidgetItem* row(const QString& text) const {
    return tree().findItems(text, Qt::MatchExactly | Qt::MatchRecursive).value(0);
  }
  bool lists(const QString& text) const {
    return eventually([&] { return row(text) != nullptr; });
  }
  void click_row(const QString& text) const {
    ASSERT_TRUE(lists(text) && settles());
    tree().scrollToItem(row(text));
    QTest::mouseClick(tree().viewport(), Qt::LeftButton, {}, tree().visualItemRect(row(text)).center());
  }

  std::string source;
  std::string helper;
  std::string notice;
};

TEST_F(Editing, CompletesACallWithItsSignatureInSight) {
  start_line_after("v = smooth");
  type("v = tl.maxi");
  ASSERT_NE(shown<QTreeWidget>("completion-rows"), nullptr);
  EXPECT_THAT(shown<QLabel>("completion-description")->text().toStdString(), HasSubstr("larger"));
  press("Return");
  type("(v, ");
  ASSERT_NE(shown<QLabel>("signature"), nullptr);
  EXPECT_THAT(shown<QLabel>("signature")->text().toStdString(), HasSubstr("<u>y</u>"));
  type("ind");
  press("Tab");
  type(".t");
  const QTreeWidget& rows = *shown<QTreeWidget>("completion-rows");
  QTest::mouseClick(rows.viewport(), Qt::LeftButton, {},
                    rows.visualItemRect(rows.findItems("to", Qt::MatchExactly).value(0)).center());
  type("(tl.float");
  press("Down");
  press("Return");
  type("))");
  EXPECT_EQ(caret_text(), "v = tl.maximum(v, index.to(tl.float32))");
  EXPECT_EQ(shown<QLabel>("signature"), nullptr);
  EXPECT_TRUE(compiles());
}

TEST_F(Editing, TypingInFullGivesWhatWasTyped) {
  start_line_after("v = smooth");
  const QString typed =
      "if BLOCK > 1:  # tl.lo\rf = tl.exp\rv = tl.where(index < n,\rf(v), v)\rpass\rindexed = index\r";
  type(typed);
  EXPECT_THAT(editor().contents(), HasSubstr(R"(
    if BLOCK > 1:  # tl.lo
        f = tl.exp
        v = tl.where(index < n,
                     f(v), v)
        pass
    indexed = index
)"));
  type("v = tl.lo");
  press("Esc");
  type("a");
  EXPECT_EQ(shown<QTreeWidget>("completion-rows"), nullptr);
  press("Ctrl+Space");
  press("Tab");
  EXPECT_EQ(caret_text(), "v = tl.load");
}

TEST_F(Editing, TheLineBeingTypedStaysPutWhenAnErrorAppearsAboveIt) {
  editor().setFocus();
  press("Ctrl+End");
  type(QString(60, '\r'));
  press("Ctrl+Home");
  for (int i = 0; i < 11; ++i) press("Down");
  editor().put_at_top(3);
  ASSERT_TRUE(compiles());
  const QPoint before = point_of("def clear");
  folder.write("p/ops/lib/math.py", "");
  ASSERT_TRUE(eventually([&] { return !editor().annotation(line_with(editor(), "v = smooth")).isEmpty(); }));
  EXPECT_EQ(point_of("def clear"), before);
}

TEST_F(Editing, GoesToADefinitionInAnotherFileAndBack) {
  click_on("smooth(v");
  const SourcePosition call = editor().caret_position();
  press("F12");
  ASSERT_TRUE(eventually([&] { return editor().path() == helper; }));
  EXPECT_EQ(editor().caret_position(), (SourcePosition{helper, 5, 5}));
  press("Alt+Left");
  EXPECT_EQ(editor().caret_position(), call);
  press("Alt+Right");
  EXPECT_EQ(editor().path(), helper);

  press("Ctrl+Home");
  type("\r\r");
  press("Alt+Left");
  ASSERT_EQ(editor().path(), source);
  ASSERT_TRUE(settles());
  click_on("smooth(v", Qt::ControlModifier);
  ASSERT_TRUE(eventually([&] { return editor().path() == helper; }));
  EXPECT_EQ(editor().caret_position(), (SourcePosition{helper, 7, 5}));

  click_on("sqrt");
  press("F12");
  ASSERT_TRUE(eventually([&] { return !notice.empty(); }));
  EXPECT_THAT(notice, HasSubstr("triton.language.sqrt"));
}

TEST_F(Editing, ReplacesOneOrAllAndUndoesAllAtOnce) {
  editor().setFocus();
  press("Ctrl+Home");
  press("Ctrl+H");
  type("x");
  EXPECT_TRUE(counts("1 of 9"));
  press("Alt+W");
  ASSERT_TRUE(counts("1 of 2"));
  const int second = static_cast<int>(editor().contents().find("x + index"));
  editor().put_at_top(5);
  EXPECT_TRUE(eventually([&] { return editor().SendScintilla(CodeView::SCI_INDICATORALLONFOR, second) != 0; }));
  press("Tab");
  type("input");
  press("Return");
  EXPECT_THAT(editor().contents(), HasSubstr("scale(input, out"));
  EXPECT_TRUE(counts("1 of 1"));
  press("Return");
  const std::string renamed = editor().contents();
  EXPECT_THAT(renamed, HasSubstr("load(input + index"));

  press("Ctrl+H");
  press("Alt+X");
  type("(\\w+");
  EXPECT_TRUE(counts("Bad pattern"));
  type(") < (n)");
  press("Tab");
  type("$2 > \\1");
  press("Alt+A");
  EXPECT_TRUE(counts("2 replaced"));
  EXPECT_THAT(editor().contents(), Not(HasSubstr("index < n")));
  EXPECT_TRUE(compiles());
  press("Esc");
  press("Ctrl+Z");
  EXPECT_EQ(editor().contents(), renamed);
}

TEST_F(Editing, FindsInALongTextAndReplacesNothingInAListing) {
  view("ptx").setFocus();
  press("Ctrl+H");
  EXPECT_EQ(shown<QToolButton>("replace-all"), nullptr);
  press("Esc");

  std::string text;
  for (int i = 0; i < 200'000; ++i) text += "add.s32 %r" + std::to_string(i) + ", %r1, 4;\n";
  window->go_to({folder.write("long.txt", text)});
  ASSERT_TRUE(eventually([&] { return editor().lines() > 200'000; }));
  press("Ctrl+F");
  type("%r1,");
  EXPECT_TRUE(counts("1 of 200,001"));
  press("Shift+Return");
  EXPECT_EQ(editor().caret_line(), 199'999);
}

TEST_F(Editing, FixesAnErrorInAHelperReachedFromTheProblems) {
  QString broken = kHelper;
  folder.write("p/ops/lib/math.py", broken.replace("tl.sqrt", "tl.sqrtt").toStdString());
  const auto& problems = child<QListWidget>("problems");
  ASSERT_TRUE(eventually([&] { return problems.count() > 0 && problems.item(0)->text().contains("sqrtt"); }));
  editor().setFocus();
  press("F2");
  EXPECT_EQ(editor().path(), helper);
  press("Alt+Left");
  EXPECT_EQ(editor().path(), source);

  window->focus_view(View::Problems);
  press("Down");
  press("Return");
  EXPECT_EQ(caret_text(), "v = smooth(v * 3.0)");
  window->focus_view(View::Problems);
  press("Up");
  press("Ctrl+C");
  EXPECT_THAT(QApplication::clipboard()->text().toStdString(), HasSubstr("math.py:6"));
  press("Return");
  ASSERT_EQ(caret_text(), "return tl.sqrtt(v)");
  press("End");
  for (int i = 0; i < 3; ++i) press("Left");
  press("Backspace");
  EXPECT_TRUE(compiles());
  for (int i = 0; i < problems.count(); ++i) EXPECT_FALSE(problems.item(i)->text().contains("error"));
}

TEST_F(Editing, TheTreeMarksAndOpensKernelsAndFollowsTheDisk) {
  folder.write("p/notes.txt", "");
  press("Ctrl+Shift+E");
  ASSERT_TRUE(lists("clear") && settles());
  EXPECT_NE(row("pyproject.toml"), nullptr);
  EXPECT_EQ(row("notes.txt"), nullptr);
  EXPECT_EQ(row("math.py"), nullptr);
  EXPECT_TRUE(row("scale")->font(0).bold());

  click_row("clear");
  ASSERT_TRUE(compiles());
  EXPECT_THAT(text_of("ptx"), HasSubstr(".entry clear"));
  EXPECT_TRUE(row("clear")->font(0).bold());
  EXPECT_FALSE(row("scale")->font(0).bold());

  click_row("lib/");
  click_row("math.py");
  EXPECT_EQ(editor().path(), helper);
  EXPECT_EQ(window->session().file(), source);

  folder.write("p/ops/lib/math.py", std::string(kHelper) + kOther);
  EXPECT_TRUE(lists("rotary_embedding"));
  folder.write("p/ops/new.cu", "__global__ void fresh() {}\n");
  ASSERT_TRUE(lists("new.cu"));
  tree().scrollToItem(row("new.cu"));
  EXPECT_TRUE(lists("fresh"));
  std::filesystem::remove(folder.file("p/ops/new.cu"));
  EXPECT_TRUE(eventually([&] { return row("new.cu") == nullptr; }));

  tree().setFocus();
  press("Backspace");
  EXPECT_TRUE(lists("p/") && lists("math.py"));
  browse_folder(*window, folder.file("p/ops/lib/"));
  EXPECT_TRUE(lists("__init__.py"));
  EXPECT_EQ(row("k.py"), nullptr);
}

TEST_F(Editing, OpensAFileOrAKernelByAFewLetters) {
  for (int i = 0; i < 300; ++i) folder.write("p/many/file_" + std::to_string(i) + ".py", "");
  const std::string other = folder.write("p/deep/er/position.py", kOther);
  press("Ctrl+P");
  type("rotemb");
  press("Return");
  ASSERT_TRUE(eventually([&] { return window->session().file() == other; }));
  EXPECT_EQ(window->session().choices().kernel, "rotary_embedding");
  ASSERT_TRUE(settles());
  window->show_view(View::Files);
  ASSERT_TRUE(lists("position.py") && settles());

  press("Ctrl+P");
  type("zzz");
  EXPECT_TRUE(eventually([&] { return label("file-search-state") == "No file or kernel matches."; }));
  press("Esc");
  EXPECT_TRUE(editor().hasFocus());
  press("Ctrl+P");
  type("ops k.");
  press("Return");
  EXPECT_TRUE(eventually([&] { return window->session().file() == source; }));
}

}  // namespace
}  // namespace tilescope::gui
