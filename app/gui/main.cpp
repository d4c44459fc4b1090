#include <QApplication>
#include <QDialog>
#include <QIcon>
#include <QRegularExpression>
#include <algorithm>
#include <clocale>
#include <csignal>
#include <cstdio>

#include "app/gui/models/options.h"
#include "app/gui/views/diff_view.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/profile_pages.h"
#include "app/gui/views/profile_view.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "core/paths.h"
#include "core/profile/tables.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

void print(FILE* stream, std::string_view line) { std::fputs((std::string(line) + "\n").c_str(), stream); }

/// Qt aborts when it finds no display, so that is settled first.
void choose_platform(const Options& options) {
  if (paths::environment("QT_QPA_PLATFORM") || paths::environment("DISPLAY") || paths::environment("WAYLAND_DISPLAY")) {
    return;
  }
  if (options.screenshot.empty()) {
    throw MachineError("no-display",
                       "there is no display; use `tilescope compile` or `tilescope run`, or --screenshot");
  }
  qputenv("QT_QPA_PLATFORM", "offscreen");
}

/// Drops Qt's remarks about having no desktop, which would bury the diagnostics of a screenshot.
void print_qt_message(QtMsgType /*type*/, const QMessageLogContext& /*context*/, const QString& message) {
  if (message.startsWith("This plugin does not support") || message.startsWith("QStandardPaths")) return;
  print(stderr, message.toStdString());
}

void select_line(MainWindow& window, const Options& options) {
  const std::string& source = window.session().report().source_file;
  if (!options.select_stage.empty()) {
    window.pane(options.select_stage).raise();
    window.pane(options.select_stage).view().go_to(options.select_line - 1);
  } else if (window.session().document(source) != nullptr) {
    const QString line = window.editors().editor(source)->text(options.select_line - 1);
    const bool inspects = options.view == "tiles" && !options.view_page.empty();
    const QRegularExpression name("\\b" + QRegularExpression::escape(to_qt(options.view_page)) + "\\b");
    window.editors().go_to({source, options.select_line, inspects ? static_cast<int>(line.indexOf(name)) + 1 : 0});
    if (inspects) inspect_word_at_caret(window);
  }
}

void show_view(MainWindow& window, const Options& options) {
  std::vector<Side> sides(1);
  for (const std::string& id : options.diff_toolchains) sides.push_back({.toolchain = id});
  if (sides.size() > 1) window.comparer().set_sides(sides);
  if (const std::optional<View> view = view_named(options.view)) window.show_view(*view);
  if (options.view == "profile") window.profile_view().pages().show_page(options.view_page);
  if (options.view == "toolchains") window.manage_toolchains();
}

/// Once there is something to choose from.
void show_page(MainWindow& window, const Options& options) {
  if (options.view == "diff" && !options.view_page.empty()) window.diff_view().show_page(options.view_page);
  if (options.view == "errors" && !options.view_page.empty()) window.errors().choose_output(options.view_page);
  const std::vector<PassOutput>& passes = window.history().passes();
  const auto pass = std::ranges::find(passes, options.view_page, &PassOutput::name);
  if (pass != passes.end()) window.history().choose(static_cast<int>(pass - passes.begin()));
}

void wait_until(const std::function<bool()>& condition) {
  while (!condition()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
}

/// Scintilla measures its lines as it paints them, and each round of layout may ask for another.
void settle(MainWindow& window) {
  for (int round = 0; round < 3; ++round) {
    window.grab();
    QApplication::processEvents();
  }
}

int take_screenshot(MainWindow& window, const Options& options) {
  const Runner& runner = window.runner();
  const auto is_ready = [&] { return !window.busy() && !runner.devices().empty() && window.toolchains().listed(); };
  wait_until(is_ready);
  settle(window);
  show_page(window, options);
  wait_until(is_ready);
  if (options.select_line > 0) select_line(window, options);
  wait_until(is_ready);
  settle(window);
  for (const Diagnostic& problem : runner.problems()) print(stderr, diagnostic_text(problem));
  const Report* diff =
      (window.comparer().run_report() ? window.comparer().run_report() : window.comparer().report()).get();
  const Report& report = diff != nullptr ? *diff : runner.report() ? *runner.report() : window.session().report();
  for (size_t i = 0; diff != nullptr && i < diff->diagnostics.size(); ++i)
    print(stderr, diagnostic_text(diff->diagnostics[i]));
  if (report.run) print(stdout, verdict_text(report));
  const Profiler& profiler = window.profiler();
  if (profiler.error()) print(stderr, diagnostic_text(*profiler.error()));
  if (const RecordPointer& profiled = window.profiles().shown()) print(stdout, profile_headline(profiled->report));
  QWidget* shown = options.view == "toolchains" ? static_cast<QWidget*>(window.findChild<QDialog*>()) : &window;
  if (!shown->grab().save(to_qt(options.screenshot))) {
    throw InputError("file", "cannot write " + options.screenshot + "; name a .png file in a folder that exists");
  }
  if (window.comparer().untrusted_side() != nullptr) throw untrusted("a side of the diff", "its folder");
  if (profiler.status() != ExitStatus::Success) return static_cast<int>(profiler.status());
  // A run needs no SASS, but a picture without it is not what was asked for.
  return static_cast<int>(report.status != ExitStatus::Success ? report.status : window.session().report().status);
}

int run_window(const Options& options) {
  install_theme();
  // Under a style sheet, every widget is styled anew each time that it or one above it is given a parent.
  const QString style_sheet = qApp->styleSheet();
  qApp->setStyleSheet({});
  MainWindow window(paths::sibling_program("tilescope"));
  qApp->setStyleSheet(style_sheet);
  Session& session = window.session();
  Runner& runner = window.runner();
  session.open(options.file.empty() ? paths::default_example() : options.file, options.choices);
  runner.choose_device(options.device);
  runner.set_options(options.run_options);
  runner.python = options.python;
  runner.timeout_seconds = options.timeout_seconds;
  window.profiler().set_options(options.profile_options);
  if (!options.baseline.empty()) window.profiles().load_baseline(options.baseline);
  window.profiles().saved_profile_opened.connect([&, pending = options.view == "listings"]() mutable {
    if (std::exchange(pending, false)) window.show_view(View::Listings);
  });

  const bool unattended = !options.screenshot.empty();
  if (options.trust) session.trust_file();
  if (unattended) session.ask_to_trust = nullptr;
  if (!unattended) window.resume();
  if (options.width > 0) window.resize(options.width, options.height);
  if (options.file.empty()) {
    const auto recovered = std::ranges::find_if(session.documents(), &Document::modified);
    recovered != session.documents().end() ? window.editors().tab_chosen(std::string(recovered->path()))
                                           : window.show_view(View::Start);
  }
  window.toolchains().refresh();
  window.show();
  show_view(window, options);
  if (options.run && options.view == "tune") {
    start_tuning(window);
  } else if (options.run) {
    options.view == "diff" ? window.comparer().run() : runner.start();
  }
  if (options.profile) window.profiler().start();
  if (unattended) return take_screenshot(window, options);

  session.compile_finished.connect([&, pending = options.select_line > 0]() mutable {
    if (std::exchange(pending, false)) select_line(window, options);
  });
  for (Signal<>* arrival : {&window.comparer().pair_changed, &window.history().passes_changed, &runner.finished}) {
    arrival->connect([&, pending = !options.view_page.empty()]() mutable {
      if (std::exchange(pending, false)) show_page(window, options);
    });
  }
  return QApplication::exec();
}

int run_program(int argc, char** argv) {
  const Options options = parse_options({argv, argv + argc});
  if (options.help || options.version) {
    print(stdout, options.help ? std::string(usage()) : "tilescope-gui " + std::string(tilescope_version()));
    return 0;
  }
  choose_platform(options);
  qInstallMessageHandler(print_qt_message);
  int qt_argc = 1;  // Qt would take some of our options for its own.
  const QApplication application(qt_argc, argv);
  std::setlocale(LC_NUMERIC, "C");  // Qt has taken the user's, in which strtod may want a decimal comma.
  QApplication::setApplicationName("Tilescope");
  QApplication::setDesktopFileName("tilescope");
  QApplication::setWindowIcon(QIcon(to_qt(paths::resources() + "/icons/tilescope.png")));
  return run_window(options);
}

}  // namespace
}  // namespace tilescope::gui

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, [](int) {});  // A save past `ulimit -f` must not end the window.
  try {
    return tilescope::gui::run_program(argc, argv);
  } catch (const tilescope::Failure& failure) {
    tilescope::gui::print(stderr, tilescope::diagnostic_text(failure.diagnostic()));
    return static_cast<int>(failure.status());
  }
}
