#include <QApplication>
#include <cstdio>

#include "app/gui/models/options.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/listing_pane.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/main_window.h"
#include "core/paths.h"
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
    window.editors().go_to({source, options.select_line});
  }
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
  wait_until([&] { return !window.session().compiling() && !runner.running() && !runner.devices().empty(); });
  settle(window);
  if (options.select_line > 0) select_line(window, options);
  settle(window);
  for (const Diagnostic& problem : runner.problems()) print(stderr, diagnostic_text(problem));
  const Report& report = runner.report() ? *runner.report() : window.session().report();
  if (report.run) print(stdout, verdict_text(report));
  if (!window.grab().save(to_qt(options.screenshot))) {
    throw InputError("file", "cannot write " + options.screenshot + "; name a .png file in a folder that exists");
  }
  // A run needs no SASS, but a picture without it is not what was asked for.
  return static_cast<int>(report.status != ExitStatus::Success ? report.status : window.session().report().status);
}

int run_window(const Options& options) {
  install_theme();
  MainWindow window(paths::sibling_program("tilescope"));
  if (options.width > 0) window.resize(options.width, options.height);
  Session& session = window.session();
  Runner& runner = window.runner();
  session.open(options.file.empty() ? paths::default_example() : options.file, options.choices);
  runner.choose_device(options.device);
  runner.python = options.python;
  runner.timeout_seconds = options.timeout_seconds;

  const bool unattended = !options.screenshot.empty();
  runner.may_execute = [&, ask = runner.may_execute, file = session.file()](const auto& folder, const auto& launch) {
    return (options.trust && session.file() == file) || (!unattended && ask(folder, launch));
  };
  window.show();
  if (options.run) runner.start();
  if (unattended) return take_screenshot(window, options);

  session.compile_finished.connect([&, pending = options.select_line > 0]() mutable {
    if (std::exchange(pending, false)) select_line(window, options);
  });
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
  QApplication::setApplicationName("Tilescope");
  return run_window(options);
}

}  // namespace
}  // namespace tilescope::gui

int main(int argc, char** argv) {
  try {
    return tilescope::gui::run_program(argc, argv);
  } catch (const tilescope::Failure& failure) {
    tilescope::gui::print(stderr, tilescope::diagnostic_text(failure.diagnostic()));
    return static_cast<int>(failure.status());
  }
}
