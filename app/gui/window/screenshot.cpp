#include "app/gui/window/screenshot.h"

#include <QApplication>
#include <QDialog>
#include <iostream>

#include "app/gui/models/options.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/requested_view.h"
#include "core/profile/tables.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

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

}  // namespace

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
  for (const Diagnostic& problem : runner.problems()) std::cerr << diagnostic_text(problem) << '\n';
  const Report* diff =
      (window.comparer().run_report() ? window.comparer().run_report() : window.comparer().report()).get();
  const Report& report = diff != nullptr ? *diff : runner.report() ? *runner.report() : window.session().report();
  for (size_t i = 0; diff != nullptr && i < diff->diagnostics.size(); ++i)
    std::cerr << diagnostic_text(diff->diagnostics[i]) << '\n';
  if (report.run) std::cout << verdict_text(report) << '\n';
  const Profiler& profiler = window.profiler();
  if (profiler.error()) std::cerr << diagnostic_text(*profiler.error()) << '\n';
  if (const RecordPointer& profiled = window.profiles().shown())
    std::cout << profile_headline(profiled->report) << '\n';
  QWidget* shown = options.view == "toolchains" ? static_cast<QWidget*>(window.findChild<QDialog*>()) : &window;
  if (!shown->grab().save(to_qt(options.screenshot))) {
    throw InputError("file", "cannot write " + options.screenshot + "; name a .png file in a folder that exists");
  }
  if (window.comparer().untrusted_side() != nullptr) throw untrusted("a side of the diff", "its folder");
  if (profiler.status() != ExitStatus::Success) return static_cast<int>(profiler.status());
  // A run needs no SASS, but a picture without it is not what was asked for.
  return static_cast<int>(report.status != ExitStatus::Success ? report.status : window.session().report().status);
}

}  // namespace tilescope::gui
