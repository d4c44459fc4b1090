#include <QTimer>

#include "app/gui/views/device_picker.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"

namespace tilescope::gui {

void install_runners(MainWindow& window, RunnerList& runners, DevicePicker& picker) {
  // What was last tried, so that a typing mistake need not be typed again.
  std::string& tried = window.make<std::string>("ssh ");
  const auto add = [&window, &runners, &tried] {
    if (const std::optional<std::string> command = ask_runner(&window, tried)) runners.add(tried = *command);
  };
  picker.add_wanted.connect(add);
  window.add_command(Menu::Run, "&Add a Runner…", {}, add);
  window.add_work([&runners] { return !runners.pending().empty(); }, [&runners] { runners.cancel(); });
  window.resumed.connect([&runners] { runners.restore_choice(); });
  runners.failed.connect([&window, &runners](const std::string& command, const Diagnostic& error) {
    // Once the worker's client is out of its own call.
    QTimer::singleShot(0, &window, [&window, &runners, command, error] {
      if (error.code != "no-tilescope") return show_error(&window, error.message);
      if (ask_to_copy(&window, error.message.substr(0, error.message.find('\n')))) runners.add(command, true);
    });
  });
}

}  // namespace tilescope::gui
