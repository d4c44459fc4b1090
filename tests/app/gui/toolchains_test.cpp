#include <QComboBox>
#include <QDialog>
#include <QFileInfo>
#include <QLineEdit>
#include <QListWidget>
#include <QMenu>
#include <QProgressBar>
#include <QScrollBar>
#include <QTreeWidget>
#include <csignal>

#include "app/gui/models/trust.h"
#include "app/gui/views/aligned_view.h"
#include "app/gui/views/diff_view.h"
#include "app/gui/views/pass_view.h"
#include "app/gui/views/sides_editor.h"
#include "app/gui/views/toolchain_picker.h"
#include "core/job_protocol.h"
#include "core/process.h"
#include "tests/app/gui/window_fixture.h"

namespace tilescope::gui {
namespace {

using testing::HasSubstr;

constexpr const char* kTriton = "triton@3.6.0";
constexpr int kMultiplyLine = 8;

// Executing it leaves a trace, and waits for as long as there is a file called "hold".
constexpr const char* kKernel = R"(import triton
import triton.language as tl
from trace_of import executed

@triton.jit(launch_metadata=executed(__file__, None))
def scale(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i, mask=i < n)
    v = v * 3.0
    tl.store(out + i, v, mask=i < n)
)";

constexpr const char* kTrace = R"(import os, time
def executed(file, value):
    open(file + ".ran", "w").close()
    while os.path.exists(os.path.dirname(file) + "/hold"):
        time.sleep(0.01)
    return value
)";

constexpr const char* kCuda = R"(extern "C" __global__ void twice(float* x) {
  x[threadIdx.x] *= 7.25f;
}
)";

constexpr const char* kCuTile = R"(import cuda.tile as ct
from trace_of import executed

@ct.kernel(opt_level=executed(__file__, 3))
def copy(x, out):
    ct.store(out, index=(ct.bid(0),), tile=ct.load(x, index=(ct.bid(0),), shape=(16,)))
)";

class Compared : public WindowTest {
 protected:
  Compared() { folder.write("trace_of.py", kTrace); }

  std::string write_kernel() const { return folder.write("k.py", kKernel); }
  bool was_executed(const std::string& name = "k.py") const { return is_file(folder.file(name + ".ran")); }
  void trust() const { trust_folder(QFileInfo(to_qt(folder.path())).canonicalFilePath().toStdString()); }

  /// Triggers the entry of a button's menu that starts with `title`.
  void pick(QMenu* menu, const QString& title) const {
    window->toolchains().refresh();
    ASSERT_TRUE(eventually([&] { return window->toolchains().listed(); }));
    menu->aboutToShow();
    for (QAction* action : menu->actions()) {
      if (!action->text().remove('&').startsWith(title)) continue;
      action->trigger();
      return QApplication::processEvents();
    }
    FAIL() << "the menu has no " << title.toStdString();
  }

  static void click(QAbstractButton& button) { QTest::mouseClick(&button, Qt::LeftButton); }
  static void click_row(const QTreeWidget& table, int row) {
    QTest::mouseClick(table.viewport(), Qt::LeftButton, {},
                      table.visualItemRect(table.topLevelItem(row)).topLeft() + QPoint(4, 4));
  }
  static void enter(QLineEdit& field, const QString& text) {
    field.setFocus();
    field.selectAll();
    QTest::keyClicks(&field, text);
    QTest::keyClick(&field, Qt::Key_Return);
  }

  template <typename Widget>
  Widget& of_side(int number) const {
    return *child<QWidget>("side-" + QString::number(number)).findChild<Widget*>();
  }

  static std::string text_in(const QWidget& parent, const char* name) {
    return parent.findChild<QLabel*>(name)->text().toStdString();
  }

  std::string save_output(const std::string& name, std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), TILESCOPE_PROGRAM);
    const ProcessResult result = run_process({arguments});
    EXPECT_TRUE(result.succeeded()) << result.err;
    return folder.write(name, result.out);
  }

  DiffView& diff() const { return window->diff_view(); }
};

TEST_F(Compared, APaneFollowsTypingWithItsOwnTritonOnceTheFolderIsTrusted) {
  ASSERT_TRUE(opens(write_kernel()));
  ListingPane& pane = window->pane("tile");
  const auto pick_triton = [&] { pick(pane.toolchain_picker().menu(), kTriton); };
  EXPECT_THAT(answering(QMessageBox::Cancel, pick_triton), HasSubstr("triton@3.6.0 executes k.py"));
  EXPECT_FALSE(was_executed());
  EXPECT_EQ(pane.stage(), "tile");

  answering(QMessageBox::Yes, pick_triton);
  EXPECT_TRUE(was_executed());
  EXPECT_EQ(pane.stage(), "ttir");
  EXPECT_THAT(pane.toolchain_picker().text().toStdString(), HasSubstr(kTriton));
  EXPECT_THAT(text_in(pane, "footer"), HasSubstr("registers"));
  click_line(pane.view(), line_with(pane.view(), "arith.mulf"));
  EXPECT_EQ(editor().highlight().exact, std::vector{kMultiplyLine});
  EXPECT_THAT(view("sass").highlight().related, testing::Contains(line_with(view("sass"), "FMUL")));

  // While Triton is held up, the embedded panes go on, and more typing does not cost its worker.
  const int64_t worker = pane.build().worker().process_id();
  folder.write("hold", "");
  QFile::remove(to_qt(folder.file("k.py.ran")));
  retype("3.0", "7.25");
  ASSERT_TRUE(eventually([&] { return was_executed(); }));
  retype("7.25", "9.5");
  ASSERT_TRUE(eventually([&] { return view("sass").text().contains("9.5"); }));
  EXPECT_EQ(text_in(pane, "state"), "compiling");
  EXPECT_TRUE(pane.findChild<QLabel*>("state")->isVisible());
  QFile::remove(to_qt(folder.file("hold")));
  ASSERT_TRUE(settles());
  EXPECT_THAT(text_of("tile"), HasSubstr("9.5"));
  EXPECT_EQ(pane.build().worker().process_id(), worker);

  // Only Triton executes this line.
  retype("None", "1 / 0");
  ASSERT_TRUE(compiles());
  EXPECT_TRUE(pane.stale());
  EXPECT_FALSE(window->pane("sass").stale());
  EXPECT_THAT(text_in(pane, "footer"), HasSubstr("division by zero"));
  EXPECT_THAT(child<QListWidget>().item(0)->text().toStdString(), HasSubstr("[triton@3.6.0]"));
}

TEST_F(Compared, RememberedToolchainsExecuteNothingInAFolderThatIsNotTrusted) {
  ASSERT_TRUE(opens(write_kernel()));
  window->pane("llvm").choose_stage("sass");
  window->pane("llvm").choose_toolchain(kTriton);
  window->session().choose_toolchain(kTriton);
  window->comparer().choose_sides({{.toolchain = "embedded"}, {.toolchain = "embedded", .arch = "sm_80"}});

  start(TILESCOPE_PROGRAM);
  ASSERT_FALSE(opens(folder.write("launch/k.toml", "source = '" + write_kernel() + "'\ngrid = [1]\n")));
  EXPECT_EQ(window->pane("llvm").stage(), "sass");
  EXPECT_EQ(window->comparer().sides()[1].arch, "sm_80");
  EXPECT_EQ(editor().path(), folder.file("k.py"));
  EXPECT_THAT(label("offer-text"), HasSubstr("triton@3.6.0 would execute k.py"));

  // It is the source's folder that counts, not the launch file's.
  trust_folder(QFileInfo(to_qt(folder.file("launch"))).canonicalFilePath().toStdString());
  EXPECT_NE(answering(QMessageBox::Cancel, [&] { press("F5"); }), "");
  press("Ctrl+2");
  EXPECT_NE(answering(QMessageBox::Cancel, [&] { window->comparer().choose_sides({{.toolchain = "embedded"}, {}}); }),
            "");
  EXPECT_NE(answering(QMessageBox::Cancel, [&] { press("Ctrl+F5"); }), "");
  press("Ctrl+3");
  ASSERT_TRUE(settles());
  EXPECT_FALSE(was_executed());
}

TEST_F(Compared, CudaAndCompiledFilesOpenWithThePanesThatTheyHave) {
  const std::string cuda = folder.write("twice.cu", kCuda);
  ASSERT_TRUE(opens(cuda));
  EXPECT_TRUE(window->pane("tile").isHidden());
  EXPECT_THAT(child<QPushButton>("run").text().toStdString(), HasSubstr("nvrtc@"));
  click_line(view("sass"), line_with(view("sass"), "7.25"));
  EXPECT_EQ(editor().highlight().exact, std::vector{1});

  ASSERT_TRUE(opens(save_output("twice.ptx", {"compile", cuda, "--emit", "ptx"})));
  EXPECT_THAT(editor().contents(), HasSubstr(".entry twice"));
  EXPECT_THAT(text_of("sass"), HasSubstr("7.25"));

  save_output("log", {"compile", cuda, "--emit", "cubin", "-o", folder.file("twice.cubin")});
  ASSERT_TRUE(opens(folder.file("twice.cubin")));
  EXPECT_EQ(window->editors().editor(folder.file("twice.cubin")), nullptr);
  EXPECT_THAT(text_of("sass"), HasSubstr("7.25"));

  ASSERT_TRUE(opens(write_kernel()));
  EXPECT_FALSE(window->pane("tile").isHidden());
}

TEST_F(Compared, ACuTileFileOpensWithoutBeingExecutedEvenWhenTrusted) {
  trust();
  ASSERT_TRUE(opens(folder.write("t.py", kCuTile)));
  EXPECT_EQ(window->pane("tile").stage(), "tile");
  EXPECT_FALSE(was_executed("t.py"));
  window->session().choose_toolchain("cutile@1.9.0");
  ASSERT_TRUE(compiles());
  EXPECT_TRUE(was_executed("t.py"));
  EXPECT_EQ(window->pane("tile").stage(), "tileir");
  EXPECT_THAT(text_of("sass"), HasSubstr("STG"));
  EXPECT_FALSE(child<QPushButton>("offer").isVisible());
}

TEST_F(Compared, TheDiffLeadsFromItsSummaryToTheChangedTokenAndFollowsEdits) {
  const std::string saved = save_output("before.json", {"compile", write_kernel(), "--json"});
  ASSERT_TRUE(opens(folder.file("k.py")));
  press("Ctrl+2");
  diff().sides().ask_file = [&] { return std::optional(saved); };
  pick(child<QPushButton>("sides").menu(), "Another File");
  ASSERT_TRUE(settles());
  EXPECT_EQ(diff().page(), "summary");
  EXPECT_EQ(label("likeness"), "SAME CODE");

  retype("3.0", "7.25");
  ASSERT_TRUE(settles());
  EXPECT_EQ(label("likeness"), "DIFFERENT CODE");
  const auto& lines = child<QTreeWidget>("changed-lines");
  ASSERT_GE(lines.topLevelItemCount(), 1);
  EXPECT_EQ(lines.topLevelItem(0)->text(0).toInt(), kMultiplyLine + 1);
  click_row(lines, 0);
  ASSERT_EQ(diff().page(), "sass");
  EXPECT_EQ(editor().highlight().exact, std::vector{kMultiplyLine});

  const AlignedView& aligned = diff().aligned();
  const int row = aligned.row();
  const int column = aligned.half(1).text(row).indexOf("7.25");
  ASSERT_GT(column, 0);
  aligned.half(1).grab();
  const auto marks_at = [&](int index) {
    return aligned.half(1).SendScintilla(CodeView::SCI_INDICATORALLONFOR,
                                         aligned.half(1).positionFromLineIndex(row, index));
  };
  EXPECT_NE(marks_at(column), 0);
  EXPECT_EQ(marks_at(aligned.half(1).text(row).indexOf("FMUL")), 0);

  retype("7.25", "missing");
  ASSERT_TRUE(settles());
  EXPECT_TRUE(child<QLabel>("stale-diff").isVisible());
  EXPECT_THAT(label("diff-problems"), HasSubstr("missing"));
  EXPECT_EQ(diff().page(), "sass");

  retype("missing", "7.25");
  ASSERT_TRUE(settles());
  click(child<QPushButton>("run-sides"));
  ASSERT_TRUE(settles());
  EXPECT_EQ(diff().page(), "summary");
  EXPECT_THAT(label("run-difference"), HasSubstr("elements differ"));
  EXPECT_FALSE(was_executed());
}

TEST_F(Compared, TwoVersionsOfTritonLeadToTheLineThatChanged) {
  trust();
  std::string source = kKernel;
  source.replace(source.find("v * 3.0"), 7, "v / tl.sum(v)");
  ASSERT_TRUE(opens(folder.write("k.py", source)));
  window->session().choose_toolchain(kTriton);
  press("Alt+2");
  pick(child<QPushButton>("sides").menu(), "Every Installed Version");
  ASSERT_TRUE(settles());
  ASSERT_EQ(diff().page(), "summary");
  EXPECT_EQ(label("likeness"), "DIFFERENT CODE");
  const auto& lines = child<QTreeWidget>("changed-lines");
  ASSERT_GE(lines.topLevelItemCount(), 1);
  const int changed = lines.topLevelItem(0)->text(0).toInt();
  click_row(lines, 0);
  EXPECT_EQ(editor().highlight().exact, std::vector{changed - 1});
  const Alignment& shown = *diff().aligned().alignment();
  EXPECT_TRUE(shown.diff.rows[diff().aligned().row()].is_difference());
  EXPECT_THAT(shown.halves[0].title, HasSubstr("triton@3.1"));
  EXPECT_THAT(shown.halves[1].title, HasSubstr(kTriton));
}

TEST_F(Compared, ACompileThatNeverEndsOffersToBeCancelled) {
  trust();
  folder.write("hold", "");
  window->open(write_kernel(), {.toolchain = kTriton});
  ASSERT_TRUE(eventually([&] { return was_executed() && child<QToolButton>("cancel-work").isVisible(); }));
  click(child<QToolButton>("cancel-work"));
  ASSERT_TRUE(settles());
  EXPECT_EQ(first_error(window->session().report())->code, "cancelled");
  EXPECT_TRUE(eventually([&] { return !child<QToolButton>("cancel-work").isVisible(); }));

  std::filesystem::remove(folder.file("hold"));
  press("F7");
  ASSERT_TRUE(compiles());
  EXPECT_THAT(text_of("sass"), HasSubstr("FMUL"));
}

TEST_F(Compared, LongListingsScrollAsOneAndAMovedLineLeadsToItsPartner) {
  constexpr int kLength = 10000;
  Listing before{"ptx"};
  for (int i = 0; i < kLength; ++i)
    before.lines.push_back({"mov.u32 %r" + std::to_string(i) + ", " + std::to_string(i) + ";"});
  Listing after = before;
  std::rotate(after.lines.begin() + 100, after.lines.begin() + 101, after.lines.begin() + 900);
  after.lines.back().text = "ret;";
  ASSERT_TRUE(opens(write_kernel()));
  Selection selection(window->session());
  AlignedView aligned(selection);
  aligned.resize(900, 500);
  aligned.show();
  aligned.show_alignment(std::make_shared<Alignment>(align({.listing = before}, {.listing = after})), false);
  EXPECT_GE(aligned.row(), kLength - 1);
  EXPECT_TRUE(aligned.half(0).shows_line(aligned.row()));

  aligned.half(1).verticalScrollBar()->setValue(90);
  EXPECT_EQ(aligned.half(0).firstVisibleLine(), 90);
  click_line(aligned.half(0), 100);
  click(*aligned.findChild<QPushButton*>("partner"));
  EXPECT_EQ(aligned.half(1).text(aligned.row()).trimmed().toStdString(), before.lines[100].text);
  EXPECT_TRUE(aligned.half(1).shows_line(900));
  EXPECT_EQ(aligned.half(0).firstVisibleLine(), aligned.half(1).firstVisibleLine());
  aligned.step_change(true);
  EXPECT_GE(aligned.row(), kLength - 1);
}

TEST_F(Compared, TheMatrixGroupsEqualCodeAndTwoRowsOpenTheirDiff) {
  ASSERT_TRUE(opens(write_kernel()));
  press("Ctrl+2");
  enter(child<QLineEdit>("vary"), "BLOCK=128, 64*2, 1024, 100");
  ASSERT_TRUE(settles());
  ASSERT_EQ(diff().page(), "matrix");
  const auto& matrix = child<QTreeWidget>("matrix");
  QStringList groups;
  for (int row = 0; row < matrix.topLevelItemCount(); ++row) groups << matrix.topLevelItem(row)->text(1);
  EXPECT_EQ(groups.join(',').toStdString(), "A,A,B,");
  EXPECT_THAT(label("diff-problems"), HasSubstr("BLOCK=100"));

  click_row(matrix, 2);
  click_row(matrix, 1);
  ASSERT_TRUE(eventually([&] { return diff().page() == "summary" && !window->busy(); }));
  EXPECT_EQ(window->comparer().pair()->sides, (std::array{1, 2}));
  EXPECT_EQ(label("likeness"), "DIFFERENT CODE");

  enter(of_side<QLineEdit>(2), "BLOCK=128; num_warps=1");
  ASSERT_TRUE(settles());
  EXPECT_EQ(matrix.topLevelItem(1)->text(1), "B");
}

TEST_F(Compared, ASavedDiffReopensWithoutItsSource) {
  const std::string saved = save_output("diff.json", {"diff", write_kernel(), "--vary", "BLOCK=128,1024", "--json"});
  write_file(folder.file("k.py"), "gone");
  ASSERT_TRUE(opens(saved));
  ASSERT_TRUE(window->shows(View::Diff));
  EXPECT_EQ(label("likeness"), "DIFFERENT CODE");
  EXPECT_EQ(editor().contents(), kKernel);
  press("F8");
  EXPECT_EQ(diff().page(), "sass");
  const int first = diff().aligned().row();
  press("F8");
  EXPECT_GT(diff().aligned().row(), first);

  ASSERT_TRUE(opens(write_kernel()));
  EXPECT_EQ(diff().page(), "");
  EXPECT_TRUE(diff().sides().isVisible());
}

TEST_F(Compared, EachPassIsADiffWithTheOneBefore) {
  ASSERT_TRUE(opens(write_kernel()));
  press("Ctrl+3");
  ASSERT_TRUE(settles());
  const auto& list = child<QTreeWidget>("passes");
  const std::vector<PassOutput>& passes = window->history().passes();
  ASSERT_GE(passes.size(), 3);
  ASSERT_EQ(list.topLevelItemCount(), passes.size());
  press("Down");
  ASSERT_TRUE(settles());
  const std::string name = passes[2].name;
  const AlignedView& aligned = window->pass_view().aligned();
  EXPECT_EQ(aligned.alignment()->halves[0].listing, passes[1].listing);
  EXPECT_EQ(aligned.alignment()->halves[1].listing, passes[2].listing);
  EXPECT_NE(list.topLevelItem(2)->text(1), "");

  retype("3.0", "7.25");
  ASSERT_TRUE(settles());
  EXPECT_THAT(aligned.alignment()->halves[1].title, HasSubstr(name));
  EXPECT_TRUE(aligned.half(1).text().contains("7.25"));
}

// The package index is stood in for: it has two versions, and an installation never ends.
TEST_F(Compared, TheManagerAddsRemovesAndCancelsAnInstallation) {
  using Kind = WorkerMessage::Kind;
  WorkerMessage releases{.kind = Kind::Report, .generation = 1};
  releases.report.kind = JobKind::Toolchains;
  releases.report.toolchains = {{"triton@9.2", "", "triton", "9.2"}, {"triton@9.1", "", "triton", "9.1"}};
  folder.write("available", encode_message(releases));
  folder.write("install",
               encode_message({.kind = Kind::Progress, .generation = 1, .progress = {"fetching", {}, 0.25}}));
  const std::string worker = folder.write("worker", std::string(R"(#!/bin/sh
cd "${0%/*}"; read -r job
case $job in
  *'"available"'*) cat available; read -r job ;;
  *'"install"'*'"triton@9.1"'*) echo $$ > pid; cat install; read -r job ;;
  *) { printf '%s\n' "$job"; cat; } | ')") + TILESCOPE_PROGRAM +
                                                        "' worker ;;\nesac\n");
  const std::string ptxas =
      folder.write("my tools/ptxas", "#!/bin/sh\necho 'Cuda compilation tools, release 12.6, V12.6.85'\n");
  for (const std::string& script : {worker, ptxas})
    QFile::setPermissions(to_qt(script), QFile::ReadOwner | QFile::ExeOwner);
  start(worker);
  window->manage_toolchains();
  auto& versions = child<QComboBox>("version");
  ASSERT_TRUE(eventually([&] { return versions.count() == 2; }));
  versions.setCurrentIndex(1);
  click(child<QPushButton>("install"));
  ASSERT_TRUE(eventually([&] { return label("status") == "triton@9.1: fetching…"; }));
  EXPECT_EQ(child<QDialog>().findChild<QProgressBar*>()->text(), "25%");
  click(child<QPushButton>("cancel"));
  EXPECT_TRUE(eventually([&] { return kill(std::stoi(read_file(folder.file("pid"))), 0) != 0; }));

  const auto is_done = [&] { return !window->toolchains().pending(); };
  enter(child<QLineEdit>("path"), to_qt(folder.file("absent")));
  ASSERT_TRUE(eventually(is_done));
  EXPECT_TRUE(window->toolchains().outcome().failed);
  child<QLineEdit>("name").setText("mine");
  enter(child<QLineEdit>("path"), to_qt(ptxas));
  ASSERT_TRUE(eventually(is_done));
  auto& list = child<QTreeWidget>("toolchains");
  QTreeWidgetItem* added = list.findItems("ptxas@mine", Qt::MatchExactly).value(0);
  ASSERT_NE(added, nullptr) << label("status");
  EXPECT_EQ(added->text(2).toStdString(), ptxas);

  list.setCurrentItem(added);
  EXPECT_THAT(answering(QMessageBox::Yes, [&] { click(child<QPushButton>("remove")); }), HasSubstr("files stay"));
  ASSERT_TRUE(eventually(is_done));
  EXPECT_TRUE(list.findItems("ptxas@mine", Qt::MatchExactly).isEmpty());
  EXPECT_TRUE(is_file(ptxas));
}

TEST_F(Compared, AddedAndClosedPanesOutlastOtherViews) {
  ASSERT_TRUE(opens(write_kernel()));
  press("Ctrl+Shift+N");
  ListingPane& added = *window->panes().back();
  ASSERT_EQ(window->active_pane(), &added);
  pick(added.toolchain_picker().menu(), "ptxas@12.1.105");
  ASSERT_TRUE(settles());
  EXPECT_EQ(added.build().name(), "embedded+ptxas@12.1.105");
  EXPECT_TRUE(added.view().text().contains("FMUL"));
  EXPECT_EQ(window->session().builds_in_use().size(), 2);
  window->pane("llvm").close();

  QApplication::processEvents();
  const int width = added.width();
  press("Ctrl+2");
  EXPECT_TRUE(added.isHidden());
  EXPECT_EQ(window->session().builds_in_use().size(), 1);
  press("Ctrl+1");
  EXPECT_FALSE(added.isHidden());
  EXPECT_TRUE(window->pane("llvm").isHidden());
  EXPECT_TRUE(eventually([&] { return added.width() == width; }));
  EXPECT_EQ(window->width(), 1366);
  window->workspace().reset();
  EXPECT_TRUE(added.isHidden());
  EXPECT_FALSE(window->pane("llvm").isHidden());
}

TEST_F(Compared, TheThemeChangesAtOnce) {
  ASSERT_TRUE(opens(write_kernel()));
  const auto lightness = [](CodeView& shown) {
    const QImage picture = shown.viewport()->grab().toImage();
    return picture.pixelColor(picture.width() - 2, picture.height() - 2).lightness();
  };
  set_dark_theme(true);
  EXPECT_LT(lightness(editor()), 100);
  EXPECT_LT(lightness(view("ptx")), 100);
  set_dark_theme(false);
  EXPECT_GT(lightness(editor()), 200);
  EXPECT_GT(lightness(view("ptx")), 200);
}

}  // namespace
}  // namespace tilescope::gui
