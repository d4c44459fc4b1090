#include <QAbstractItemModelTester>
#include <QCheckBox>
#include <QFileDialog>
#include <QHelpEvent>
#include <QLineEdit>
#include <QMenu>
#include <QToolTip>

#include "app/gui/views/plot.h"
#include "app/gui/views/profile_pages.h"
#include "app/gui/views/profile_view.h"
#include "app/gui/views/table_view.h"
#include "core/process.h"
#include "tests/app/gui/window_fixture.h"
#include "tests/profiler/fake_driver/fake_driver.h"

namespace tilescope::gui {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kSlow = "tests/recorded/uncoalesced.json";
constexpr const char* kFixed = "tests/recorded/uncoalesced_fixed.json";

constexpr std::string_view kKernel = R"(import triton
import triton.language as tl

@triton.jit
def scale(x, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at)
    tl.store(out + at, value * 3.0)
)";
constexpr int kLoadLine = 6;
constexpr int kStoreLine = 7;

class Profiling : public WindowTest {
 protected:
  std::string write_launch() const {
    folder.write("scale.py", kKernel);
    folder.write("reference.py", "open(__file__ + '.ran', 'w')\n");
    return folder.write("scale.toml", R"(source = 'scale.py'
grid = [4]
[args]
x = { dtype = 'f32', shape = [1024] }
out = { dtype = 'f32', shape = [1024] }
BLOCK = 256
[reference]
python = 'reference.py:scale'
)");
  }

  testing::AssertionResult profiles() const {
    press("F6");
    if (!window->profiler().running() || !settles()) return testing::AssertionFailure() << "it did not run to its end";
    if (const auto& error = window->profiler().error()) return testing::AssertionFailure() << error->message;
    return testing::AssertionSuccess();
  }

  ProfileHistory& history() const { return window->profiles(); }
  void show_page(const std::string& name) const {
    window->profile_view().pages().show_page(name);
    QApplication::processEvents();
  }

  /// Widgets with no moc step all pass for their Qt base class, so the name decides.
  template <typename Widget>
  Widget& named(const QString& name) const {
    return dynamic_cast<Widget&>(child<QWidget>(name));
  }

  std::vector<std::string> tips_of(const QString& name) const {
    Plot& plot = named<Plot>(name);
    plot.grab();
    std::vector<std::string> tips;
    for (const Plot::Spot& spot : plot.spots()) tips.push_back(spot.tip.toStdString());
    return tips;
  }

  static void click_row(TableView& table, int row) {
    QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, table.visualRect(table.model()->index(row, 0)).center());
  }

  static std::string tooltip(CodeView& view, int line, int x) {
    view.put_at_top(line);
    const long start = view.SendScintilla(CodeView::SCI_POSITIONFROMLINE, line);
    const QPoint point(x, static_cast<int>(view.SendScintilla(CodeView::SCI_POINTYFROMPOSITION, 0, start)) + 4);
    QHelpEvent help(QEvent::ToolTip, point, view.viewport()->mapToGlobal(point));
    QApplication::sendEvent(view.viewport(), &help);
    return QToolTip::text().toStdString();
  }

  static void choose_file(QMenu& menu, const QString& entry, const std::string& path) {
    emit menu.aboutToShow();
    const QList<QAction*> actions = menu.actions();
    const auto action =
        std::ranges::find_if(actions, [&](QAction* each) { return each->iconText().startsWith(entry); });
    ASSERT_NE(action, actions.end());
    QTimer::singleShot(0, [&] {
      auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
      dialog->findChild<QLineEdit*>("fileNameEdit")->setText(to_qt(path));
      static_cast<QDialog*>(dialog)->accept();
    });
    (*action)->trigger();
  }
};

TEST_F(Profiling, ASavedProfileShowsItsHeatAndLeadsToItsLinesWithNoWorker) {
  start(folder.file("no-such-program"));
  ASSERT_TRUE(opens(kSlow));
  ASSERT_TRUE(window->shows(View::Profile));
  const ProfileRecord& record = *history().shown();
  EXPECT_EQ(editor().caret_line() + 1, record.heat.front().position.line);
  click_line(editor(), 0);
  EXPECT_THAT(label("profile-headline"), HasSubstr("s, "));
  EXPECT_THAT(label("profile-origin"), HasSubstr(record.report.toolchain + " on NVIDIA"));
  EXPECT_THAT(tips_of("roofline"), Contains(HasSubstr("operations for each byte")));
  EXPECT_THAT(tips_of("throughput"), Contains(HasSubstr("DRAM")));
  EXPECT_THAT(tips_of("times"), Contains(HasSubstr("of the launches")));
  EXPECT_THAT(tips_of("registers"), Contains(HasSubstr("live at")));
  for (const std::string& name : table_names()) {
    EXPECT_TRUE(name == "advice" || window->findChild<QWidget*>(to_qt("table-" + name)) != nullptr) << name;
  }

  QTest::mouseClick(&child<QFrame>("advice"), Qt::LeftButton);
  EXPECT_EQ(editor().caret_line() + 1, record.profile().advice.front().position.line);
  auto& lines = named<TableView>("table-lines");
  const QAbstractItemModelTester tester(lines.model(), QAbstractItemModelTester::FailureReportingMode::Fatal);
  lines.sortByColumn(1, Qt::AscendingOrder);
  click_row(lines, 0);
  EXPECT_NE(editor().caret_line() + 1, record.heat.front().position.line);
  lines.sortByColumn(1, Qt::DescendingOrder);
  click_row(lines, 0);
  const int hottest = record.heat.front().position.line - 1;
  EXPECT_EQ(editor().caret_line(), hottest);
  EXPECT_THAT(tooltip(editor(), hottest, editor().marginWidth(0) + 5),
              HasSubstr(record.heat.front().own.reasons_text(1)));

  press("Ctrl+1");
  for (const ListingPane* pane : window->panes()) EXPECT_GT(pane->view().heat().width(), 0) << pane->stage();
  const std::string tip = tooltip(view("sass"), view("sass").heat().hottest_lines().front(), 150);
  EXPECT_THAT(tip, testing::AllOf(HasSubstr("stall samples"), HasSubstr("live registers"), HasSubstr("\nstall ")));
}

TEST_F(Profiling, ProfilesAndTablesAreSavedAndABaselineIsLoaded) {
  Report copy = report_from_json(read_file(kFixed));
  auto profile = std::make_shared<Profile>(*copy.profile);
  for (Work& work : profile->work) work.operations = 0;
  copy.profile = profile;
  ASSERT_TRUE(opens(folder.write("copy.json", report_to_json(copy))));
  EXPECT_THAT(tips_of("roofline"), Contains(HasSubstr("it only moves data")));
  QMenu& menu = window->profile_view().file_menu();
  choose_file(menu, "Save", folder.file("kept"));
  choose_file(menu, "Load", folder.file("kept.json"));
  EXPECT_THAT(label("profile-baseline"), HasSubstr("Against kept.json"));
  EXPECT_THAT(tips_of("roofline"), Contains(HasSubstr("The baseline")));
  choose_file(*menu.findChild<QMenu*>(), "Summary", folder.file("summary.csv"));
  EXPECT_THAT(read_file(folder.file("summary.csv")), testing::StartsWith("figure,value,baseline,change\r\n"));

  EXPECT_THROW(history().load_baseline(folder.write("compiled.json", report_to_json({}))), InputError);
  EXPECT_EQ(history().baseline()->name, "kept.json");
}

TEST_F(Profiling, WithNoGpuItSaysWhatIsMissingAndExecutesNoReference) {
  ASSERT_TRUE(opens(write_launch()));
  press("F6");
  EXPECT_EQ(child<QPushButton>("profile").text(), "Cancel");
  press("Shift+F5");
  EXPECT_FALSE(window->busy());
  EXPECT_EQ(window->profiler().worker().process_id(), 0);

  ASSERT_TRUE(profiles());
  EXPECT_TRUE(window->shows(View::Profile));
  EXPECT_EQ(label("profile-headline"), "Not timed");
  EXPECT_THAT(label("missing"), HasSubstr("the device is the CPU"));
  EXPECT_THAT(tips_of("roofline"), IsEmpty());
  EXPECT_THAT(named<TableView>("table-occupancy").table().rows, Not(IsEmpty()));
  EXPECT_EQ(editor().heat().width(), 0);
  EXPECT_FALSE(is_file(folder.file("reference.py.ran")));

  retype("3.0", "nothing");
  EXPECT_FALSE(profiles());
  EXPECT_THAT(label("profile-error"), HasSubstr("nothing"));
  EXPECT_EQ(history().records().size(), 1);

  window->session().choose_toolchain("triton@3.6.0");
  EXPECT_THAT(answering(QMessageBox::Cancel, [] { press("F6"); }), HasSubstr("executes scale.py"));
  EXPECT_EQ(window->profiler().error()->code, "untrusted");
}

TEST_F(Profiling, HeatStaysOnlyOnTheCodeThatWasProfiled) {
  ASSERT_TRUE(opens(write_launch()));
  ASSERT_TRUE(profiles());
  ProfileRecord sampled = *history().shown();
  auto profile = std::make_shared<Profile>(sampled.profile());
  profile->sampling = {.reasons = {"long_scoreboard"}};
  for (const ListingLine& line : sampled.report.stage("sass")->lines) {
    if (line.address) profile->sampling->instructions.push_back({*line.address, {1}});
  }
  sampled.report.profile = profile;
  history().add(sampled);
  press("Ctrl+1");
  const HeatMargin& heat = editor().heat();
  const double share = heat.notes().at(kLoadLine).share;
  EXPECT_GT(view("sass").heat().width(), 0);

  retype("3.0", "4.0");
  ASSERT_TRUE(compiles());
  EXPECT_TRUE(heat.stale());
  EXPECT_FALSE(heat.notes().contains(kStoreLine));
  EXPECT_THAT(view("sass").heat().notes(), IsEmpty());
  editor().insertAt("\n", 0, 0);
  EXPECT_EQ(heat.notes().at(kLoadLine + 1).share, share);

  while (editor().isUndoAvailable()) editor().undo();
  ASSERT_TRUE(compiles());
  EXPECT_FALSE(heat.stale());
  EXPECT_TRUE(heat.notes().contains(kStoreLine));
  EXPECT_GT(view("sass").heat().width(), 0);

  history().pin(history().records().front());
  for (size_t i = 0; i < ProfileHistory::kMostRecords; ++i) history().add(sampled);
  EXPECT_EQ(history().records().size(), ProfileHistory::kMostRecords);
  EXPECT_EQ(history().records().front(), history().baseline());
}

TEST_F(Profiling, AMissingCuptiIsOfferedForDownload) {
  const FakeDriver driver;
  // Of the Triton that the tests have, the ptxas suits this driver. So would the CUPTI, which is kept out of sight.
  QFile::link(to_qt(absolute_path(".deps/toolchains/triton-3.6.0/triton/backends/nvidia/bin")),
              to_qt(folder.file("bin")));
  const std::string worker =
      folder.write("worker", std::string("#!/bin/sh\nCUDA_HOME=${0%/*} TILESCOPE_TOOLCHAIN_PATH= exec '") +
                                 TILESCOPE_PROGRAM + "' \"$@\"\n");
  QFile::setPermissions(to_qt(worker), QFile::ReadOwner | QFile::ExeOwner);
  start(worker);
  window->runner().choose_device("cuda");
  ASSERT_TRUE(opens(write_launch()));
  EXPECT_FALSE(child<QPushButton>("offer").isVisible());
  ASSERT_TRUE(profiles());
  if (std::ranges::count(history().shown()->report.versions, "cupti", &ToolVersion::name) > 0) {
    GTEST_SKIP() << "this system has a CUPTI for the fake driver";
  }
  EXPECT_TRUE(child<QPushButton>("offer").isVisible());
  EXPECT_EQ(child<QPushButton>("offer").text(), "&Install cupti@12.8");
}

TEST_F(Profiling, EditsAreTimedAgainstTheBaselineInOneWorkerAndCanBeTakenBack) {
  const FakeDriver driver;
  window->runner().choose_device("cuda");
  ASSERT_TRUE(opens(write_launch()));
  ASSERT_TRUE(profiles());
  EXPECT_THAT(label("profile-origin"), HasSubstr("on Fake GPU · cold"));
  EXPECT_THAT(label("missing"), HasSubstr("counters"));
  const int64_t worker = window->profiler().worker().process_id();
  child<QPushButton>("pin").click();
  child<QCheckBox>("profile-edits").click();

  retype("3.0", "4.0");
  ASSERT_TRUE(settles());
  ASSERT_EQ(history().records().size(), 2);
  EXPECT_EQ(window->profiler().worker().process_id(), worker);
  EXPECT_THAT(label("profile-baseline"), HasSubstr("no difference"));
  EXPECT_EQ(history().shown()->change, "scale.py from line 8");
  child<QCheckBox>("profile-edits").click();

  // Those two were launched in turns, which says nothing of another baseline.
  save_record(*history().baseline(), folder.file("other.json"));
  history().load_baseline(folder.file("other.json"));
  EXPECT_THAT(label("profile-baseline"), HasSubstr("timed apart"));

  show_page("history");
  auto& plot = named<Plot>("history-plot");
  ASSERT_EQ(tips_of("history-plot").size(), 2);
  QTest::mouseClick(&plot, Qt::LeftButton, {}, plot.spots().front().area.center().toPoint());
  EXPECT_EQ(history().shown()->number, 1);
  EXPECT_TRUE(child<QLabel>("stale-profile").isVisible());
  child<QPushButton>("restore").click();
  EXPECT_EQ(editor().contents(), kKernel);
  EXPECT_FALSE(history().stale());
  press("Ctrl+Z");
  EXPECT_THAT(editor().contents(), HasSubstr("value * 4.0)\n"));

  window->runner().choose_device("cpu");
  EXPECT_EQ(window->profiler().worker().process_id(), 0);
}

TEST_F(Profiling, AProfileGivesWayToARunAndFollowsIt) {
  ASSERT_TRUE(opens(write_launch()));
  window->session().trust_file();
  window->profiler().start();
  window->runner().start();
  EXPECT_EQ(window->profiler().progress().phase, "waiting for the run");
  ASSERT_TRUE(settles());
  EXPECT_TRUE(window->runner().report());
  EXPECT_EQ(history().records().size(), 1);
}

TEST_F(Profiling, TheToolBarFitsASmallScreenWithLongNames) {
  ASSERT_TRUE(opens("resources/examples/bench/matmul_block_scaled.toml"));
  window->runner().choose_device("NVIDIA H100 80GB HBM3 (cuda:1)");
  press("Ctrl+6");
  QApplication::processEvents();
  EXPECT_EQ(window->width(), 1366);
  EXPECT_TRUE(child<QPushButton>("profile").isVisible());
}

TEST_F(Profiling, TheProgramProfilesForAScreenshot) {
  const auto run_with = [&](const char* view_name) {
    return run_process({{TILESCOPE_GUI_PROGRAM, write_launch(), "--profile", "--device", "cpu", "--view", view_name,
                         "--screenshot", folder.file("a.png")}});
  };
  EXPECT_EQ(run_with("profile:nowhere").exit.code, 2);
  const auto result = run_with("profile:resources");
  EXPECT_EQ(result.exit.code, 0);
  EXPECT_THAT(result.out, HasSubstr("The time is missing"));
  EXPECT_TRUE(is_file(folder.file("a.png")));
}

}  // namespace
}  // namespace tilescope::gui
