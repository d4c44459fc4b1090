#include <sys/resource.h>
#include <unistd.h>

#include <QComboBox>
#include <QFileInfo>
#include <QListWidget>
#include <QTreeWidget>
#include <csignal>
#include <filesystem>

#include "app/gui/models/trust.h"
#include "app/gui/window/prompts.h"
#include "core/job_protocol.h"
#include "core/process.h"
#include "tests/app/gui/window_fixture.h"

namespace tilescope::gui {
namespace {

using testing::HasSubstr;
using testing::Not;
using Lines = std::vector<int>;

constexpr const char* kKernels = R"(import triton
import triton.language as tl
from helpers import smooth

@triton.jit
def scale(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i, mask=i < n)
    v = v * 3.0
    v = smooth(v)
    tl.store(out + i, v, mask=i < n)

@triton.jit
def clear(out):
    tl.store(out + tl.arange(0, 16), 0.0)
)";

// Its working line has the number of the load above.
constexpr const char* kHelpers = R"(import triton
import triton.language as tl



@triton.jit
def smooth(v):
    return tl.sqrt(tl.abs(v))
)";

constexpr const char* kLaunch = R"toml(format = 1
source = "k.py"
kernel = "scale"
grid = ["cdiv(n, BLOCK)"]
[args]
x = { dtype = "f32", shape = ["n"] }
out = { dtype = "f32", shape = ["n"] }
n = 1000
BLOCK = 128
)toml";

// Indexes of lines in kKernels.
constexpr int kLoadLine = 7;
constexpr int kMultiplyLine = 8;
constexpr int kCallLine = 9;
constexpr int kStoreLine = 10;

class Window : public WindowTest {
 protected:
  std::string write_source(const std::string& text = kKernels) const {
    folder.write("helpers.py", kHelpers);
    return folder.write("k.py", text);
  }

  std::string write_launch(const std::string& more = {}) const {
    write_source();
    return folder.write("k.toml", kLaunch + more);
  }

  std::string lit_text(const std::string& stage) const {
    std::string text;
    for (const int line : view(stage).highlight().related) text += view(stage).text(line).toStdString();
    return text;
  }

  void click_run() const { QTest::mouseClick(&child<QPushButton>("run"), Qt::LeftButton); }
};

TEST_F(Window, TypingChangesTheSassAndAnInstructionLeadsToItsSource) {
  ASSERT_TRUE(opens(write_launch()));
  EXPECT_EQ(editor().path(), folder.file("k.py"));
  EXPECT_THAT(child<QPushButton>("run").text().toStdString(), HasSubstr("embedded"));
  EXPECT_THAT(label("resources"), HasSubstr("registers"));
  EXPECT_THAT(text_of("sass"), Not(HasSubstr("7.25")));

  retype("3.0", "7.25");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(read_file(folder.file("k.py")), kKernels);
  const int instruction = line_with(view("sass"), "7.25");
  EXPECT_THAT(view("sass").text(instruction).toStdString(), testing::ContainsRegex("^[0-9a-f]{4} +FMUL"));

  click_line(editor(), 0);
  click_line(view("sass"), instruction);
  EXPECT_EQ(editor().highlight().exact, Lines{kMultiplyLine});
  EXPECT_THAT(lit_text("tile"), HasSubstr("mul"));
  EXPECT_THAT(lit_text("llvm"), HasSubstr("fmul"));
  ASSERT_EQ(view("ptx").highlight().exact.size(), 1);
  const int ptx_line = view("ptx").highlight().exact.front();
  EXPECT_THAT(view("ptx").text(ptx_line).toStdString(), HasSubstr("mul"));
  EXPECT_TRUE(view("ptx").shows_line(ptx_line));

  click_line(view("ptx"), ptx_line);
  EXPECT_THAT(view("sass").highlight().exact, testing::Contains(instruction));
}

TEST_F(Window, InlinedCodeBelongsToItsCallAndNotToTheSameNumberInAnotherFile) {
  ASSERT_TRUE(opens(write_launch()));
  click_line(editor(), kLoadLine);
  EXPECT_THAT(lit_text("sass"), HasSubstr("LDG"));
  EXPECT_THAT(lit_text("sass"), Not(HasSubstr("MUFU")));
  press("Down");
  press("Down");
  ASSERT_TRUE(eventually([&] { return editor().highlight().related == Lines{kCallLine}; }));
  for (const char* stage : {"tile", "llvm", "ptx"}) EXPECT_THAT(lit_text(stage), HasSubstr("sqrt")) << stage;
  EXPECT_THAT(lit_text("sass"), HasSubstr("MUFU"));

  click_line(view("sass"), line_with(view("sass"), "MUFU"));
  EXPECT_EQ(editor().highlight().related, Lines{kCallLine});
  EXPECT_EQ(editor().highlight().exact, Lines{});
  press("Return");
  EXPECT_EQ(editor().path(), folder.file("helpers.py"));
  EXPECT_EQ(editor().caret_line(), kLoadLine);
}

TEST_F(Window, AnErrorShowsAtItsPlaceAndKeepsTheLastOutputLinkedAndMarked) {
  ASSERT_TRUE(opens(write_launch()));
  const std::string good = text_of("sass");
  view("llvm").setFirstVisibleLine(6);
  click_line(editor(), kMultiplyLine);
  press("End");
  press("Return");
  type("v = v + missing");
  ASSERT_FALSE(compiles());
  EXPECT_EQ(text_of("sass"), good);
  for (const ListingPane* pane : window->panes()) EXPECT_TRUE(pane->stale()) << pane->stage();
  EXPECT_THAT(label("resources"), HasSubstr("stale"));
  EXPECT_THAT(editor().annotation(kMultiplyLine + 1).toStdString(), HasSubstr("missing"));
  EXPECT_NE(editor().SendScintilla(CodeView::SCI_INDICATORALLONFOR, editor().positionFromLineIndex(9, 13)), 0);

  click_line(view("sass"), line_with(view("sass"), "STG"));
  EXPECT_EQ(editor().highlight().exact, Lines{kStoreLine + 1});

  const auto& problems = child<QListWidget>();
  ASSERT_EQ(problems.count(), 1);
  QTest::mouseClick(problems.viewport(), Qt::LeftButton, {}, problems.visualItemRect(problems.item(0)).center());
  EXPECT_EQ(editor().caret_line(), kMultiplyLine + 1);

  retype("missing", "1.5");
  view("llvm").setFirstVisibleLine(6);
  ASSERT_TRUE(compiles());
  EXPECT_NE(text_of("sass"), good);
  EXPECT_FALSE(window->pane("sass").stale());
  EXPECT_EQ(editor().annotation(kMultiplyLine + 1), "");
  EXPECT_EQ(view("llvm").firstVisibleLine(), 6);
}

TEST_F(Window, PickersRecompileAndGuessesAreCounted) {
  ASSERT_TRUE(opens(write_source()));
  EXPECT_TRUE(child<QLabel>("guesses").isVisible());
  QTest::keyClick(&child<QComboBox>("target"), Qt::Key_Down);
  QTest::keyClick(&child<QComboBox>("kernel"), Qt::Key_Down);
  ASSERT_TRUE(compiles());
  EXPECT_THAT(text_of("ptx"), HasSubstr(".target sm_80"));
  EXPECT_THAT(text_of("ptx"), HasSubstr(".entry clear"));
  EXPECT_EQ(editor().caret_line(), line_with(editor(), "def clear"));
}

TEST_F(Window, ACompileLeavesTheCaretWithAUserWhoHasBegunToType) {
  window->open(write_source());
  type("  ");
  press("Backspace");
  press("Backspace");
  press("Right");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(editor().caret_line(), 0);
  EXPECT_EQ(editor().caret_position().column, 2);

  QTest::keyClick(&child<QComboBox>("kernel"), Qt::Key_Down);
  QTest::keyClick(&editor(), Qt::Key_Right);
  ASSERT_TRUE(compiles());
  EXPECT_THAT(text_of("ptx"), HasSubstr(".entry clear"));
  EXPECT_EQ(editor().caret_line(), 0);
  EXPECT_EQ(editor().caret_position().column, 3);
}

TEST_F(Window, ACompileLeavesTheKeyboardInALaunchFileThatIsBeingRead) {
  window->open(write_launch());
  press("Down");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(editor().path(), folder.file("k.toml"));
  EXPECT_TRUE(editor().hasFocus());
  EXPECT_NE(window->editors().editor(folder.file("k.py")), nullptr);
}

TEST_F(Window, ARunThatEndsLeavesTheDockThatIsBeingTypedIn) {
  ASSERT_TRUE(opens(write_launch()));
  press("F5");
  press("Ctrl+P");
  type("hel");
  const QWidget* field = QApplication::focusWidget();
  ASSERT_FALSE(window->shows(View::Run));
  ASSERT_TRUE(settles());
  EXPECT_TRUE(window->shows(View::Files));
  EXPECT_EQ(QApplication::focusWidget(), field);
}

TEST_F(Window, TheKernelChosenLastWinsOverOneThatIsStillCompiling) {
  ASSERT_TRUE(opens(write_source()));
  QTest::keyClick(&child<QComboBox>("kernel"), Qt::Key_Down);
  QTest::keyClick(&child<QComboBox>("kernel"), Qt::Key_Up);
  ASSERT_TRUE(compiles());
  EXPECT_THAT(text_of("ptx"), HasSubstr(".entry scale"));
}

TEST_F(Window, FollowsFilesOnDiskUnlessTheyHaveUnsavedEdits) {
  ASSERT_TRUE(opens(write_source()));
  const auto change = [&](const char* name, const QString& old_text, const QString& new_text) {
    folder.write(name, to_qt(read_file(folder.file(name))).replace(old_text, new_text).toStdString());
    return eventually([&] { return view("tile").text().contains(new_text) && !window->session().compiling(); });
  };
  editor().go_to(kCallLine, 6);
  ASSERT_TRUE(change("k.py", "3.0", "7.5"));
  EXPECT_EQ(editor().caret_line(), kCallLine);
  EXPECT_EQ(editor().caret_position().column, 7);
  EXPECT_THAT(editor().contents(), HasSubstr("v * 7.5"));
  EXPECT_FALSE(window->isWindowModified());

  retype("7.5", "9.5");
  folder.write("k.py", kKernels);
  ASSERT_TRUE(change("helpers.py", "sqrt", "floor"));
  EXPECT_THAT(editor().contents(), HasSubstr("v * 9.5"));
}

TEST_F(Window, RunGivesAVerdictThatGoesStaleAndAFailureAtItsLine) {
  ASSERT_TRUE(opens(write_launch()));
  click_run();
  ASSERT_TRUE(settles());
  EXPECT_EQ(label("verdict"), "PASS");
  EXPECT_EQ(child<QTreeWidget>("outputs").topLevelItem(0)->text(0), "out (f32)");
  EXPECT_FALSE(child<QLabel>("stale-run").isVisible());

  retype("v, mask=i < n", "v");
  EXPECT_TRUE(child<QLabel>("stale-run").isVisible());
  press("F5");
  ASSERT_TRUE(settles());
  EXPECT_EQ(label("verdict"), "FAIL");
  EXPECT_EQ(first_error(*window->runner().report())->code, "out-of-bounds");
  EXPECT_NE(editor().annotation(kStoreLine), "");

  press("Ctrl+Home");
  press("Return");
  QTest::mouseClick(&child<QPushButton>("to-error"), Qt::LeftButton);
  EXPECT_EQ(editor().caret_line(), kStoreLine + 1);
}

TEST_F(Window, ARunThatNeverEndsCanBeCancelledOrLoseItsWorker) {
  folder.write("ref.py", R"(import os, time
def scale():
    open(__file__ + ".%d" % os.getppid(), "w").close()
    time.sleep(600)
)");
  trust_folder(QFileInfo(to_qt(folder.path())).canonicalFilePath().toStdString());
  ASSERT_TRUE(opens(write_launch("[reference]\npython = \"ref.py:scale\"\n")));
  const auto worker = [&] { return static_cast<pid_t>(window->runner().worker().process_id()); };
  const auto hangs = [&] { return is_file(folder.file("ref.py." + std::to_string(worker()))); };

  click_run();
  ASSERT_TRUE(eventually(hangs));
  const pid_t first = worker();
  retype("3.0", "7.25");
  EXPECT_TRUE(eventually([&] { return view("sass").text().contains("7.25"); }));
  click_run();
  EXPECT_EQ(label("verdict"), "CANCELLED");
  EXPECT_TRUE(eventually([&] { return kill(first, 0) != 0; }));

  click_run();
  ASSERT_TRUE(eventually(hangs));
  kill(worker(), SIGKILL);
  ASSERT_TRUE(settles());
  EXPECT_THAT(first_error(*window->runner().report())->message, HasSubstr("killed by signal 9"));

  press("Ctrl+Tab");
  press("Ctrl+A");
  press("Del");
  editor().insert(kLaunch);
  click_run();
  ASSERT_TRUE(settles());
  EXPECT_EQ(label("verdict"), "PASS");
}

// No GPU is needed to stand in for a worker whose launch never comes back.
TEST_F(Window, AnEndlessGpuKernelCostsItsWorkerAndFails) {
  const std::string launching =
      encode_message({.kind = WorkerMessage::Kind::Progress, .generation = 1, .progress = {"running", 0.01}});
  folder.write("worker.out", launching);
  const std::string script = folder.write("worker", "#!/bin/sh\nread -r job\ncat \"$0.out\"\nread -r job\n");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  WorkerClient client(script, "device");
  std::optional<Report> report;
  client.finished.connect([&](const Report& finished) { report = finished; });
  client.submit({.kind = JobKind::Run});
  const auto first = static_cast<pid_t>(client.process_id());
  ASSERT_TRUE(eventually([&] { return report && kill(first, 0) != 0; }));
  EXPECT_EQ(report->status, ExitStatus::CheckFailed);
  EXPECT_EQ(first_error(*report)->code, "timeout");
}

TEST_F(Window, AKilledOrStuckCompileWorkerIsReplaced) {
  ASSERT_TRUE(opens(write_launch()));
  for (const auto& [signal, notice] : {std::pair(SIGKILL, "killed by signal 9"), {SIGSTOP, "stopped answering"}}) {
    const auto victim = static_cast<pid_t>(window->session().main_build().worker().process_id());
    ASSERT_GT(victim, 0);
    kill(victim, signal);
    const std::string before = text_of("sass");
    retype("v * ", "v * 1");
    ASSERT_TRUE(compiles());
    EXPECT_NE(text_of("sass"), before);
    EXPECT_NE(window->session().main_build().worker().process_id(), victim);
    EXPECT_THAT(label("message"), HasSubstr(notice));
  }
}

TEST_F(Window, AWorkerYieldsToTheWindow) {
  ASSERT_TRUE(opens(write_launch()));
  const auto worker = static_cast<pid_t>(window->session().main_build().worker().process_id());
  EXPECT_EQ(getpgid(worker), worker);
  EXPECT_EQ(getsid(worker), getsid(0)) << "under autogroup, niceness counts only within a session";
  EXPECT_GE(getpriority(PRIO_PROCESS, worker), std::min(getpriority(PRIO_PROCESS, 0) + 1, 19));
}

TEST_F(Window, AWorkerThatCannotWorkIsReportedInEveryEmptyPane) {
  for (const auto& [program, words] : {std::pair(folder.file("absent"), "cannot start"), {"false", "status 1"}}) {
    start(program);
    ASSERT_FALSE(opens(write_launch()));
    for (const ListingPane* pane : window->panes()) {
      EXPECT_THAT(pane->view().findChild<QLabel*>()->text().toStdString(), HasSubstr(words));
    }
  }
}

TEST_F(Window, AReferenceRunsOnlyOnceItsFolderIsTrusted) {
  folder.write("ref.py", R"(import numpy
open(__file__ + ".ran", "w").close()
def scale(x):
    return {"out": numpy.sqrt(abs(3 * x))}
)");
  const std::string launch = write_launch("[reference]\npython = \"ref.py:scale\"\n");
  ASSERT_TRUE(opens(launch));
  EXPECT_THAT(answering(QMessageBox::Cancel, [&] { click_run(); }), HasSubstr("scale() in ref.py"));
  EXPECT_FALSE(is_file(folder.file("ref.py.ran")));
  EXPECT_EQ(first_error(*window->runner().report())->code, "untrusted");

  EXPECT_NE(answering(QMessageBox::Yes, [&] { click_run(); }), "");
  EXPECT_TRUE(is_file(folder.file("ref.py.ran")));
  EXPECT_EQ(label("verdict"), "PASS");

  start(TILESCOPE_PROGRAM);
  ASSERT_TRUE(opens(launch));
  EXPECT_EQ(answering(QMessageBox::Cancel, [&] { click_run(); }), "");
  EXPECT_EQ(label("verdict"), "PASS");
}

TEST_F(Window, LettersThatAreTypedAsAQuestionComesUpDoNotAnswerIt) {
  QTimer typist;
  typist.callOnTimeout([] {
    QWidget* box = QApplication::activeModalWidget();
    if (box == nullptr || !box->isActiveWindow()) return;
    type("tT");
    EXPECT_FALSE(static_cast<QMessageBox*>(box)->button(QMessageBox::Yes)->isDown());
    press("Return");
  });
  typist.start(5);
  EXPECT_FALSE(ask_to_trust(window.get(), folder.file("k"), "A reference would run."));
}

TEST_F(Window, EditsAreNeverLostUnaskedAndKeepTheirLineEnds) {
  const std::string original = QString(kKernels).replace("\n", "\r\n").toStdString();
  const std::string path = write_source(original);
  ASSERT_TRUE(opens(path));
  press("Ctrl+End");
  type("pass");
  press("Ctrl+/");
  press("End");
  press("Return");
  EXPECT_THAT(answering(QMessageBox::Cancel, [&] { press("Ctrl+Q"); }), HasSubstr("Save the changes to k.py"));
  EXPECT_TRUE(window->isVisible());
  press("Ctrl+S");
  EXPECT_EQ(read_file(path), original + "# pass\r\n");
  EXPECT_FALSE(window->isWindowModified());

  type("#");
  write_file(path, kKernels);
  EXPECT_THAT(answering(QMessageBox::Cancel, [&] { press("Ctrl+S"); }), HasSubstr("Another program has changed"));
  EXPECT_THAT(answering(QMessageBox::Discard, [&] { press("Ctrl+Shift+R"); }), HasSubstr("Save the changes"));
  EXPECT_EQ(editor().contents(), kKernels);
  EXPECT_THAT(answering(QMessageBox::Ok, [&] { window->open(folder.file("no.py")); }), HasSubstr("cannot read"));
  EXPECT_EQ(window->session().file(), path);
}

TEST_F(Window, ASavedReportReopensLinkedWithoutItsSource) {
  const ProcessResult saved = run_process({{TILESCOPE_PROGRAM, "run", write_launch(), "--device", "cpu", "--json"}});
  ASSERT_TRUE(saved.succeeded()) << saved.err;
  write_file(folder.file("k.py"), "gone");
  ASSERT_TRUE(opens(folder.write("report.json", saved.out)));
  EXPECT_EQ(editor().contents(), kKernels);
  EXPECT_TRUE(editor().isReadOnly());
  click_line(editor(), kStoreLine);
  EXPECT_THAT(lit_text("tile"), HasSubstr("store"));
  EXPECT_EQ(label("verdict"), "PASS");
}

TEST_F(Window, TheProgramTakesAScreenshotAndExitsWithTheStatusOfItsJob) {
  const auto status_of = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {TILESCOPE_GUI_PROGRAM, write_launch(), "--screenshot", folder.file("a.png")});
    const ProcessExit exit = run_process({arguments}).exit;
    return exit.signal != 0 ? -1 : exit.code;
  };
  EXPECT_EQ(status_of({"--run", "--device", "cpu", "--select", "9", "--size", "1200x700"}), 0);
  EXPECT_EQ(QImage(to_qt(folder.file("a.png"))).size(), QSize(1200, 700));
  EXPECT_EQ(status_of({"--set", "BLOCK=100"}), 2);
}

}  // namespace
}  // namespace tilescope::gui
