// Drives the real window, and prints how long its thread was held up and how its memory grew.
// usage: window_bench TILESCOPE [typing|report|ptx|memory]...
//        window_bench TILESCOPE edits, for which see follow_edits.h

#include <fmt/core.h>

#include <QApplication>
#include <QElapsedTimer>
#include <QScrollBar>
#include <QTest>
#include <QTimer>
#include <ctime>
#include <fstream>

#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/window/main_window.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/process.h"
#include "tests/bench/window/follow_edits.h"

namespace tilescope::gui {
namespace {

constexpr int kLongListing = 200'000;
constexpr int kEdits = 2000;

double thread_ms() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

void wait(int milliseconds) {
  QEventLoop loop;
  QTimer::singleShot(milliseconds, Qt::PreciseTimer, &loop, &QEventLoop::quit);
  loop.exec();
}

/// Prints the longest gap between the ticks of a timer that is due every millisecond while `work` goes on.
void measure(const std::string& what, const std::function<void()>& work) {
  QElapsedTimer clock;
  double longest = 0;
  double most_work = 0;
  double worked = thread_ms();
  QTimer ticker;
  ticker.setTimerType(Qt::PreciseTimer);
  ticker.callOnTimeout([&] {
    longest = std::max(longest, clock.nsecsElapsed() / 1e6);
    const double now = thread_ms();
    most_work = std::max(most_work, now - std::exchange(worked, now));
    clock.start();
  });
  clock.start();
  ticker.start(1);
  work();
  wait(100);
  fmt::print("| longest block, {} | {:.0f} ms ({:.0f} ms of its own work) |\n", what, longest, most_work);
  std::fflush(stdout);
}

double resident_mib(const std::string& process) {
  double size = 0;
  double pages = 0;
  std::ifstream("/proc/" + process + "/statm") >> size >> pages;
  return pages / 256;
}

class Bench {
 public:
  explicit Bench(const std::string& program) : program_(program), window_(program) {
    window_.resume();
    window_.resize(1680, 1000);
    window_.show();
    check(QTest::qWaitForWindowExposed(&window_), "the window never appeared");
    wait(300);  // Its first layout and painting belong to the start.
  }

  // Keys come in bursts, so that compiles start in the pauses and are under way during the next burst.
  void type_during_compiles() {
    open(copy_of_benchmark("attention_causal"));
    put_caret_after("scale *= 1.4426950408889634");
    measure("typing in `attention_causal` while it compiles", [&] {
      for (int word = 0; word < 12; ++word) {
        for (const char key : std::string(" * 1.25")) {
          QTest::keyClick(&editor(), key);
          wait(70);
        }
        wait(200 + 100 * word);
      }
      settle();
    });
    check(first_error(window_.session().report()) == nullptr, "the typing broke the kernel");
  }

  void read_long_report() {
    const ProcessResult saved = run_process({{program_, "compile", copy_of_benchmark("matmul"), "--json"}});
    Report report = report_from_json(saved.out);
    std::vector<ListingLine>& lines = std::ranges::find(report.stages, "sass", &Listing::name)->lines;
    for (size_t i = 0; lines.size() < kLongListing; ++i) lines.push_back(ListingLine(lines[i]));
    uint32_t address = 0;
    for (ListingLine& line : lines) {
      if (line.address) line.address = std::exchange(address, address + 16);
    }
    const std::string file = folder_.write("long.json", report_to_json(report));
    report = {};
    measure("opening a report with 200,000 lines of SASS", [&] { open(file); });
    measure("scrolling and picking in it", [&] { scroll(window_.pane("sass").view()); });
  }

  void read_long_ptx() {
    std::string text =
        ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry long_one() {\n.reg .b32 %r<3>;\n";
    for (int i = 0; i < kLongListing; ++i) text += fmt::format("  add.s32 %r1, %r2, {};\n", i);
    const std::string file = folder_.write("long.ptx", text + "ret;\n}\n");
    measure("opening a PTX file of 200,000 lines", [&] { open(file); });
    measure("scrolling and picking in its editor", [&] { scroll(editor()); });
    measure("scrolling and picking in its pane", [&] { scroll(window_.pane("ptx").view()); });
  }

  // Each edit gives code that was never seen. It is followed as far as the PTX, and every tenth to the end.
  void edit_for_long() {
    open(copy_of_benchmark("rms_norm"));
    put_caret_after("eps");
    const Session& session = window_.session();
    std::string window_sizes;
    std::string worker_sizes;
    for (int edit = 1; edit <= kEdits; ++edit) {
      QTest::keyClicks(&editor(), QString(" * %1").arg(10000 + edit));
      window_.session().compile_now();
      while (session.compiling() && session.main_build().stage("ptx")->revision != session.revision()) wait(1);
      if (edit % 10 == 0) settle();
      check(first_error(session.report()) == nullptr, "an edit broke the kernel");
      if (edit == 200 || edit == kEdits / 2 || edit == kEdits) {
        const char* separator = edit == 200 ? "" : ", ";
        window_sizes += fmt::format("{}{:.0f}", separator, resident_mib("self"));
        worker_sizes += fmt::format("{}{:.0f}", separator,
                                    resident_mib(std::to_string(session.main_build().worker().process_id())));
      }
      for (int key = 0; key < 8; ++key) QTest::keyClick(&editor(), Qt::Key_Backspace);
    }
    fmt::print("| the window's memory after 200, 1,000 and 2,000 edits | {} MiB |\n", window_sizes);
    fmt::print("| its compile worker's | {} MiB |\n", worker_sizes);
  }

 private:
  SourceEditor& editor() const { return *window_.editors().current(); }

  std::string copy_of_benchmark(const std::string& name) const {
    for (const std::string& file : {name + ".toml", std::string("matrix_bound.py"), std::string("memory_bound.py"),
                                    std::string("references.py")}) {
      folder_.write(file, read_file(paths::resources() + "/examples/bench/" + file));
    }
    return folder_.file(name + ".toml");
  }

  void settle() const {
    while (window_.busy()) wait(5);
  }

  void open(const std::string& file) {
    window_.session().open(file);
    settle();
    if (const Diagnostic* error = first_error(window_.session().report())) throw InternalError(error->message);
  }

  /// The first place with that text in the kernel's body.
  void put_caret_after(const QString& name) const {
    int line = editor().caret_line();
    while (!editor().text(line).trimmed().endsWith("):")) ++line;
    while (!editor().text(++line).contains(name)) check(line < editor().lines(), "the kernel lacks that text");
    editor().go_to(line, static_cast<int>(editor().text(line).indexOf(name) + name.size()));
    editor().setFocus();
  }

  static void scroll(CodeView& view) {
    check(view.lines() >= kLongListing, "the listing is not whole");
    for (int step = 0; step <= 100; ++step) {
      view.verticalScrollBar()->setValue(view.verticalScrollBar()->maximum() / 100 * (step * 37 % 101));
      wait(8);
      QTest::keyClick(&view, Qt::Key_PageDown);
      wait(8);
      if (step % 5 == 0) QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.viewport()->rect().center());
      wait(8);
    }
  }

  TemporaryDirectory folder_;
  std::string program_;
  MainWindow window_;
};

}  // namespace
}  // namespace tilescope::gui

int main(int argc, char** argv) {
  using tilescope::gui::Bench;
  const QApplication application(argc, argv);
  tilescope::gui::install_theme();
  if (argc == 3 && argv[2] == std::string_view("edits")) {
    tilescope::gui::follow_edits(argv[1]);
    return 0;
  }
  const std::map<std::string, void (Bench::*)()> parts{{"typing", &Bench::type_during_compiles},
                                                       {"report", &Bench::read_long_report},
                                                       {"ptx", &Bench::read_long_ptx},
                                                       {"memory", &Bench::edit_for_long}};
  for (int i = 2; i < argc; ++i) {
    Bench bench(argv[1]);
    (bench.*parts.at(argv[i]))();
  }
}
