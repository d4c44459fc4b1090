#include <QComboBox>
#include <QInputDialog>

#include "app/gui/models/runner.h"
#include "core/paths.h"
#include "tests/app/gui/window_fixture.h"
#include "tests/profiler/fake_driver/fake_driver.h"

namespace tilescope::gui {
namespace {

using testing::HasSubstr;

class RunnersTest : public WindowTest {
 protected:
  QComboBox& picker() const { return child<QComboBox>("device"); }

  void pick(const QString& title) const {
    const int index = picker().findText(title, Qt::MatchStartsWith);
    ASSERT_GE(index, 0) << title.toStdString();
    picker().setCurrentIndex(index);
    picker().activated(index);
  }

  void add(const std::string& command) const {
    QTimer::singleShot(0, [&] {
      auto* dialog = qobject_cast<QInputDialog*>(QApplication::activeModalWidget());
      dialog->setTextValue(to_qt(command));
      dialog->accept();
    });
    pick("Add a Runner");
  }

  void run() const {
    window->runner().start();
    ASSERT_TRUE(settles());
  }
};

TEST_F(RunnersTest, ARunnerIsAddedUsedRememberedAndForgotten) {
  const std::string runner = "sh " + folder.write("runner.sh", "echo >> \"$0.used\"; exec \"$@\"");
  const auto connections = [&] { return read_file(folder.file("runner.sh.used")).size(); };
  ASSERT_TRUE(opens(paths::default_example()));
  add(runner);
  ASSERT_TRUE(settles());
  pick("CPU via sh");
  run();
  EXPECT_EQ(window->runner().report()->run->verdict, Verdict::Pass);
  run();
  EXPECT_EQ(connections(), 2);  // One to look for GPUs, and one for both runs.

  start(TILESCOPE_PROGRAM);
  window->runner().choose_device("");
  window->resumed();
  EXPECT_EQ(picker().currentText(), to_qt("CPU via " + runner));
  EXPECT_EQ(connections(), 2);

  pick("Forget");
  EXPECT_EQ(window->runner().device(), "");
  start(TILESCOPE_PROGRAM);
  EXPECT_EQ(picker().findText("via", Qt::MatchContains), -1);
}

TEST_F(RunnersTest, TheListingsAreForTheChosenRunnersGpu) {
  const FakeDriver driver;
  ASSERT_TRUE(opens(paths::default_example()));
  add("env FAKE_CUDA_MOOD=ampere");
  ASSERT_TRUE(compiles());
  EXPECT_EQ(picker().currentText(), "Older GPU via env FAKE_CUDA_MOOD=ampere");
  EXPECT_THAT(text_of("ptx"), HasSubstr(".target sm_80"));
  ASSERT_TRUE(opens(paths::resources() + "/examples/bench/matmul.toml"));
  EXPECT_EQ(window->session().report().arch, "sm_80");
  ASSERT_TRUE(eventually([&] { return !window->runner().devices().empty(); }));
  pick("CPU (interpreter)");
  EXPECT_EQ(window->session().choices().arch, "");
}

TEST_F(RunnersTest, ARunnerThatFailsOrLacksTilescopeIsNotKept) {
  const auto message_for = [&](QMessageBox::StandardButton button, const std::string& script) {
    return answering(button, [&] {
      add("sh " + folder.write("runner.sh", script));
      ASSERT_TRUE(settles());
    });
  };
  EXPECT_THAT(message_for(QMessageBox::Ok, "echo no route to host >&2; exit 255"), HasSubstr("no route to host"));
  EXPECT_THAT(message_for(QMessageBox::Cancel, "echo tilescope-link missing; exec cat"), HasSubstr("Copy this"));
  EXPECT_EQ(picker().currentData().toString(), "cpu");
  EXPECT_EQ(picker().findText("via", Qt::MatchContains), -1);
}

}  // namespace
}  // namespace tilescope::gui
