#include <QInputDialog>
#include <QMenu>
#include <QToolTip>
#include <filesystem>

#include "app/gui/views/aligned_view.h"
#include "app/gui/views/bands.h"
#include "app/gui/views/experiment_view.h"
#include "app/gui/views/graph_view.h"
#include "app/gui/views/stage_view.h"
#include "tests/app/gui/window_fixture.h"
#include "tests/profiler/fake_driver/fake_driver.h"

namespace tilescope::gui {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kLoop = R"(import triton
import triton.language as tl
from helpers import smooth

@triton.jit
def total(x, out, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    acc = tl.zeros((BLOCK,), tl.float32)
    for k in range(n):
        acc += tl.load(x + k * BLOCK + at)
    acc = smooth(acc)
    tl.store(out + at, acc)
)";
constexpr int kLoadLine = 9;
constexpr int kCallLine = 10;
constexpr int kStoreLine = 11;

constexpr const char* kTwice = R"(import triton
import triton.language as tl

@triton.jit
def twice(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) * 2.0, mask=i < n)
)";

constexpr const char* kTwiceLaunch = R"(source = 'twice.py'
grid = [8]
[args]
x = { dtype = 'f32', shape = [1000] }
out = { dtype = 'f32', shape = [1000] }
n = 1000
BLOCK = 128
)";

class Listings : public WindowTest {
 protected:
  testing::AssertionResult opens_loop() const {
    folder.write("helpers.py",
                 "import triton\nimport triton.language as tl\n@triton.jit\ndef smooth(v):\n    return tl.exp2(v)\n");
    return opens(folder.write("k.py", kLoop));
  }

  StageView& stage(const std::string& name) const { return window->pane(name).stage_view(); }
  static std::string caret_text(const CodeView& shown) { return shown.text(shown.caret_line()).toStdString(); }

  static QPoint point_of(CodeView& shown, int line, int column) {
    if (!shown.shows_line(line)) shown.put_at_top(line);
    const long position = shown.positionFromLineIndex(line, column);
    return {static_cast<int>(shown.SendScintilla(CodeView::SCI_POINTXFROMPOSITION, 0, position)) + 2,
            shown.top_of(line) + 5};
  }

  static QColor stripe_of(CodeView& shown, int line) {
    const int y = point_of(shown, line, 0).y();
    return shown.viewport()->grab().toImage().pixelColor(shown.margin_left(shown.margins()) + 1, y);
  }

  static std::string tooltip_on(CodeView& shown, const QString& word) {
    const int line = line_with(shown, word);
    const QPoint point = point_of(shown, line, static_cast<int>(shown.text(line).indexOf(word)));
    QHelpEvent help(QEvent::ToolTip, point, shown.viewport()->mapToGlobal(point));
    QApplication::sendEvent(shown.viewport(), &help);
    return QToolTip::text().toStdString();
  }
};

TEST_F(Listings, ASourceLineHasOneColourEverywhereUntilThatIsSwitchedOff) {
  ASSERT_TRUE(opens_loop());
  const QColor load = stripe_of(editor(), kLoadLine);
  EXPECT_EQ(load.rgb(), band_color(kLoadLine + 1).rgb());
  EXPECT_EQ(stripe_of(view("sass"), line_with(view("sass"), "LDG")), load);
  EXPECT_EQ(stripe_of(view("ptx"), line_with(view("ptx"), "ld.global")), load);
  EXPECT_EQ(stripe_of(view("sass"), line_with(view("sass"), "MUFU")), stripe_of(editor(), kCallLine));
  EXPECT_NE(stripe_of(editor(), kCallLine), load);
  EXPECT_EQ(stripe_of(editor(), 0), theme().paper);

  // The panes are stale now, and their lines have moved.
  retype("from helpers", "(");
  press("Return");
  ASSERT_TRUE(settles());
  ASSERT_TRUE(window->pane("sass").stale());
  EXPECT_EQ(stripe_of(view("sass"), line_with(view("sass"), "LDG")), stripe_of(editor(), kLoadLine + 1));

  press("Ctrl+Alt+B");
  EXPECT_EQ(stripe_of(editor(), kLoadLine + 1), theme().paper);
}

TEST_F(Listings, FiltersKeepNumbersAndLinksAndAreRemembered) {
  ASSERT_TRUE(opens_loop());
  CodeView& ptx = view("ptx");
  EXPECT_THAT(text_of("ptx"), Not(HasSubstr(".loc")));
  click_line(ptx, line_with(ptx, "st.global"));
  const int number = ptx.number_of(ptx.caret_line());
  EXPECT_GT(number, ptx.caret_line() + 1);
  EXPECT_EQ(editor().highlight().exact, std::vector{kStoreLine});

  press("Ctrl+Alt+G");
  EXPECT_THAT(text_of("ptx"), HasSubstr(".loc"));
  EXPECT_EQ(ptx.caret_line() + 1, number);
  EXPECT_EQ(ptx.highlight().exact, std::vector{number - 1});

  press("Ctrl+Alt+I");
  start(TILESCOPE_PROGRAM);
  ASSERT_TRUE(opens_loop());
  EXPECT_THAT(text_of("ptx"), testing::AllOf(HasSubstr(".loc"), Not(HasSubstr(".reg"))));
  QTimer answer;
  answer.callOnTimeout([&] {
    if (auto* dialog = qobject_cast<QInputDialog*>(QApplication::activeModalWidget())) {
      dialog->setIntValue(number);
      dialog->accept();
    }
  });
  answer.start(5);
  view("ptx").setFocus();
  press("Ctrl+G");
  EXPECT_THAT(caret_text(view("ptx")), HasSubstr("st.global"));
}

TEST_F(Listings, AClickOnARegisterMarksItsDefinitionAndKeysStepThere) {
  ASSERT_TRUE(opens_loop());
  StageView& sass = stage("sass");
  const int store = line_with(sass, "STG");
  QTest::mouseClick(sass.viewport(), Qt::LeftButton, {},
                    point_of(sass, store, static_cast<int>(sass.text(store).lastIndexOf('R'))));
  sass.setFocus();
  ASSERT_TRUE(settles());
  EXPECT_THAT(sass.remark().toStdString(), testing::ContainsRegex("^R[0-9]+: [1-9] definitions?, [1-9] uses?"));
  press("Ctrl+Shift+U");
  EXPECT_LT(sass.caret_line(), store);
  EXPECT_EQ(editor().highlight().related, std::vector{kCallLine});
  press("Ctrl+U");
  EXPECT_EQ(sass.caret_line(), store);
  press("Esc");
  EXPECT_TRUE(sass.mentions().empty());

  click_line(view("tile"), line_with(view("tile"), "exp2"));
  press("Ctrl+U");
  ASSERT_TRUE(settles());
  EXPECT_THAT(caret_text(view("tile")), HasSubstr("store"));
}

TEST_F(Listings, AJumpIsFollowedByKeyAndByClick) {
  ASSERT_TRUE(opens_loop());
  StageView& ptx = stage("ptx");
  const auto back = std::ranges::find(ptx.flow()->jumps, true, &ControlFlow::Jump::back);
  ASSERT_NE(back, ptx.flow()->jumps.end());
  const int branch = ptx.shown()->row_near(back->from);
  click_line(ptx, branch);
  const std::string jump = caret_text(ptx);
  press("Ctrl+J");
  const int head = ptx.caret_line();
  EXPECT_LT(head, branch);
  EXPECT_THAT(jump, HasSubstr(caret_text(ptx).substr(0, caret_text(ptx).find(':'))));
  press("Ctrl+Alt+J");
  EXPECT_EQ(ptx.caret_line(), branch);
  QTest::mouseClick(ptx.viewport(), Qt::LeftButton, {},
                    QPoint(ptx.margin_left(ptx.margins()) - 3, ptx.top_of(branch) + 4));
  EXPECT_EQ(ptx.caret_line(), head);
}

TEST_F(Listings, InlinedCodeLeadsToTheHelperAndToTheCall) {
  ASSERT_TRUE(opens_loop());
  CodeView& sass = view("sass");
  const int line = line_with(sass, "MUFU");
  click_line(sass, line);
  press("Shift+Return");
  EXPECT_EQ(editor().path(), folder.file("k.py"));
  EXPECT_EQ(editor().caret_line(), kCallLine);

  const QPoint point = point_of(sass, line, 12);
  QTest::mouseClick(sass.viewport(), Qt::RightButton, {}, point);
  QContextMenuEvent asked(QContextMenuEvent::Mouse, point, sass.viewport()->mapToGlobal(point));
  QApplication::sendEvent(sass.viewport(), &asked);
  auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
  ASSERT_NE(menu, nullptr);
  EXPECT_THAT(menu->actions()[1]->text().toStdString(), HasSubstr("Call at k.py:11"));
  QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(menu->actions()[0]).center());
  EXPECT_EQ(editor().path(), folder.file("helpers.py"));
  EXPECT_EQ(editor().caret_line(), 4);
}

TEST_F(Listings, ANoteStandsBesideWhatTheProfileSays) {
  ASSERT_TRUE(opens("tests/recorded/uncoalesced.json"));
  window->show_view(View::Listings);
  ASSERT_TRUE(settles());
  EXPECT_THAT(tooltip_on(view("sass"), "LDG"),
              testing::AllOf(HasSubstr("live register"), HasSubstr("Loads from global memory")));
  click_line(view("ptx"), line_with(view("ptx"), "st.global"));
  press("Ctrl+Alt+N");
  EXPECT_THAT(QToolTip::text().toStdString(), HasSubstr("Stores to memory"));

  press("Ctrl+Shift+G");
  ASSERT_TRUE(eventually([&] { return child<GraphView>("graph-view").canvas().graph() != nullptr; }));
  EXPECT_GT(child<GraphView>("graph-view").canvas().graph()->largest_heat, 0.3);
}

TEST_F(Listings, TheGraphIsLinkedBothWays) {
  ASSERT_TRUE(opens_loop());
  GraphCanvas& canvas = child<GraphView>("graph-view").canvas();
  EXPECT_EQ(canvas.graph(), nullptr);
  click_line(view("sass"), line_with(view("sass"), "STG"));
  press("Ctrl+Shift+G");
  ASSERT_TRUE(eventually([&] { return canvas.graph() != nullptr; }));
  const FlowGraph& graph = *canvas.graph();
  EXPECT_GE(graph.loops, 1);
  const int last = canvas.current();
  ASSERT_GT(last, 0);
  EXPECT_EQ(graph.flow.blocks[last].depth, 0);

  click_line(editor(), kLoadLine);
  const auto loop = std::ranges::find(graph.flow.blocks, 1, &ControlFlow::Block::depth) - graph.flow.blocks.begin();
  EXPECT_TRUE(canvas.lit()[loop]);

  canvas.setFocus();
  press("Home");
  QTest::mouseClick(&canvas, Qt::LeftButton, {}, canvas.rectangle_of(0).center().toPoint());
  press("Down");
  EXPECT_EQ(graph.boxes[canvas.current()].rank, 1);
  const int first = graph.flow.blocks[canvas.current()].first_instruction;
  EXPECT_EQ(view("sass").highlight().exact, std::vector{first});
  press("Return");
  EXPECT_TRUE(view("sass").hasFocus());
  EXPECT_EQ(view("sass").caret_line(), first);
}

TEST_F(Listings, AHiddenPaneWaitsUntilItIsShown) {
  ASSERT_TRUE(opens_loop());
  EXPECT_EQ(stage("layout").shown(), nullptr);
  window->pane("layout").raise();
  ASSERT_TRUE(eventually([&] { return stage("layout").shown() != nullptr; }));
  EXPECT_THAT(stage("layout").text().toStdString(), HasSubstr("kernel total"));
}

TEST_F(Listings, ALongFileIsStyledLinkedAndEditableToItsEnd) {
  constexpr int kPadding = 40'000;
  std::string text =
      ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 p)\n{\n.reg .b64 %rd<2>;\n";
  for (int i = 0; i < kPadding; ++i) text += "// é " + std::to_string(i) + "\n";
  text += "ld.param.u64 %rd1, [p];\nst.u32 [%rd1], 77;\nret;\n}\n";
  ASSERT_TRUE(opens(folder.write("long.ptx", text)));
  EXPECT_EQ(editor().contents(), text);
  EXPECT_FALSE(window->session().document(editor().path())->modified());

  const int store = kPadding + 7;
  click_line(view("sass"), line_with(view("sass"), " ST"));
  for (CodeView* shown : {&view("ptx"), static_cast<CodeView*>(&editor())}) {
    EXPECT_TRUE(shown->shows_line(store));
    shown->viewport()->grab();
    EXPECT_EQ(shown->SendScintilla(CodeView::SCI_GETSTYLEAT, shown->positionFromLineIndex(store, 0)),
              static_cast<int>(Token::Opcode));
    EXPECT_NE(shown->markersAtLine(store), 0);
    shown->put_at_top(kPadding / 2);
    shown->viewport()->grab();
    EXPECT_EQ(shown->SendScintilla(CodeView::SCI_GETSTYLEAT, shown->positionFromLineIndex(kPadding / 2, 0)),
              static_cast<int>(Token::Comment));
  }

  editor().go_to(store, 17);
  editor().setFocus();
  type("0");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(view("ptx").text(store).toStdString(), "st.u32 [%rd1], 770;\n");
  EXPECT_EQ(view("ptx").text(6).toStdString(), "// é 0\n");
  EXPECT_TRUE(view("ptx").isReadOnly());
  press("Ctrl+Z");
  EXPECT_EQ(editor().contents(), text);

  editor().go_to(store, 17);
  type(" oops");
  ASSERT_FALSE(compiles());
  EXPECT_THAT(tooltip_on(editor(), "oops"), HasSubstr(first_error(window->session().report())->message));
}

class Experiments : public WindowTest {
 protected:
  testing::AssertionResult starts(const std::string& more = {}) const {
    folder.write("twice.py", kTwice);
    if (testing::AssertionResult opened = opens(folder.write("twice.toml", kTwiceLaunch + more)); !opened)
      return opened;
    editor().setFocus();
    press("Ctrl+Shift+X");
    return testing::AssertionResult(settles() && child<ExperimentView>("experiment-view").editor() != nullptr);
  }

  SourceEditor& ptx() const { return *child<ExperimentView>("experiment-view").editor(); }

  void change(const QString& old_text, const QString& new_text) const {
    ptx().setFocus();
    ASSERT_TRUE(ptx().findFirst(old_text, false, true, false, true));
    press("Del");
    type(new_text);
    ASSERT_TRUE(settles());
  }

  std::string verdict() const {
    QTest::mouseClick(&child<QPushButton>("run-experiment"), Qt::LeftButton);
    EXPECT_TRUE(settles());
    return label("experiment-verdict");
  }
};

TEST_F(Experiments, AnEditChangesTheSassAndAnErrorStandsAtItsLine) {
  ASSERT_TRUE(starts());
  const AlignedView& aligned = *child<ExperimentView>("experiment-view").aligned();
  ASSERT_NE(aligned.alignment(), nullptr) << label("experiment-assembly");
  EXPECT_EQ(aligned.alignment()->diff.counts.changed_lines, 0);
  change("ret;", "nanosleep.u32 9; ret;");
  EXPECT_THAT(aligned.half(1).text().toStdString(), HasSubstr("NANOSLEEP"));
  EXPECT_THAT(aligned.half(0).text().toStdString(), Not(HasSubstr("NANOSLEEP")));
  EXPECT_THAT(text_of("sass"), Not(HasSubstr("NANOSLEEP")));
  EXPECT_THAT(label("experiment-assembly"), HasSubstr("registers"));

  change("nanosleep", "doze");
  EXPECT_THAT(ptx().annotation(line_with(ptx(), "doze")).toStdString(), HasSubstr("ptxas"));
  EXPECT_EQ(verdict(), "NOT RUN");
  EXPECT_THAT(label("experiment-run"), HasSubstr("PTX cannot be run on the CPU"));
  change("doze", "nanosleep");
  EXPECT_EQ(ptx().annotation(line_with(ptx(), "nanosleep")), "");
}

TEST_F(Experiments, EditsOutliveTheWindowAndAreDroppedOnlyOnRequest) {
  ASSERT_TRUE(starts());
  ptx().setFocus();
  type("// mine ");
  start(TILESCOPE_PROGRAM);
  ASSERT_TRUE(starts());
  EXPECT_THAT(ptx().contents(), HasSubstr("// mine"));
  ASSERT_TRUE(opens(folder.write("other.py", kTwice)));
  EXPECT_FALSE(ptx().isVisible());
  ASSERT_TRUE(starts());
  const auto restart = [&] { child<ExperimentView>("experiment-view").start_wanted(); };
  answering(QMessageBox::Cancel, restart);
  EXPECT_THAT(ptx().contents(), HasSubstr("// mine"));
  answering(QMessageBox::Discard, restart);
  EXPECT_THAT(ptx().contents(), testing::AllOf(HasSubstr(".entry"), Not(HasSubstr("// mine"))));
}

TEST_F(Experiments, TheVerdictIsThatOfTheEditedCodeOnTheGpu) {
  const FakeDriver driver("cuda13");
  window->runner().choose_device("cuda");
  ASSERT_TRUE(starts());
  EXPECT_EQ(verdict(), "PASS") << label("experiment-run");
  EXPECT_THAT(label("experiment-run"), testing::AllOf(HasSubstr("Fake GPU"), HasSubstr("unedited PTX took")));

  setenv("FAKE_CUDA_TWICE", "thrice", 1);
  EXPECT_EQ(verdict(), "FAIL") << label("experiment-run");
  EXPECT_THAT(label("experiment-run"), Not(HasSubstr("embedded")));
  unsetenv("FAKE_CUDA_TWICE");

  // Only the edited cubin can make the driver refuse this launch.
  change("ntid 128", "ntid 64");
  EXPECT_THAT(label("experiment-verdict"), HasSubstr("stale"));
  EXPECT_NE(verdict(), "PASS");
  change("ret;", "doze;");
  EXPECT_EQ(verdict(), "NOT RUN");
  EXPECT_THAT(label("experiment-run"), HasSubstr("does not assemble"));
}

TEST_F(Experiments, WhatIsSavedRunsWithTheSameReference) {
  const FakeDriver driver("cuda13");
  window->runner().choose_device("cuda");
  folder.write("reference.py", "def doubled(x, BLOCK):\n    return {'out': x * BLOCK / 64}\n");
  ASSERT_TRUE(starts("[reference]\npython = 'reference.py:doubled'\n"));
  // The kernel's own launch file has this name.
  EXPECT_EQ(child<ExperimentView>("experiment-view").experiment().save_as(folder.file("twice.ptx")),
            "Saved twice.ptx and twice-2.toml.");
  EXPECT_THAT(read_file(folder.file("twice.toml")), HasSubstr("twice.py"));
  ASSERT_TRUE(opens(folder.file("twice-2.toml")));
  window->session().trust_file();
  window->runner().start();
  ASSERT_TRUE(settles());
  const Report& report = *window->runner().report();
  ASSERT_TRUE(report.run) << report.diagnostics.front().message;
  EXPECT_EQ(report.run->verdict, Verdict::Pass);
  EXPECT_EQ(report.run->reference, ReferenceKind::Python);
}

TEST_F(Experiments, TensorMapsGetTheirMemoryInTheSavedLaunch) {
  ASSERT_TRUE(opens(std::filesystem::absolute("resources/examples/bench/matmul_descriptors.toml")));
  const int64_t blocks = window->session().report().launch->grid[0];
  editor().setFocus();
  press("Ctrl+Shift+X");
  ASSERT_TRUE(settles());
  child<ExperimentView>("experiment-view").experiment().save_as(folder.file("maps.ptx"));
  ASSERT_TRUE(opens(folder.file("maps.toml")));
  const Report& report = window->session().report();
  ASSERT_EQ(report.abi.size(), 7);
  const std::vector<NamedTensor> tensors = tensors_of(*report.launch);
  const auto scratch = std::ranges::find(tensors, report.abi.back().tensor, &NamedTensor::name);
  ASSERT_NE(scratch, tensors.end());
  EXPECT_EQ(scratch->spec.shape, std::vector<int64_t>{3 * 128 * blocks});
  EXPECT_GT(report.binary->dynamic_shared_bytes, 200 * 1024);
}

}  // namespace
}  // namespace tilescope::gui
