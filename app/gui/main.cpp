#include <QApplication>
#include <QIcon>
#include <algorithm>
#include <clocale>
#include <csignal>
#include <cstdio>

#include "app/gui/models/options.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/requested_view.h"
#include "app/gui/window/screenshot.h"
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
