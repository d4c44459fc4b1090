// The launch panel.

#include <QDockWidget>

#include "app/gui/views/values_panel.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"

namespace tilescope::gui {

void install_launching(MainWindow& window) {
  Session& session = window.session();
  QDockWidget& dock = window.add_view(View::Launch, new ValuesPanel(session));
  bool& just_opened = window.make<bool>(false);
  session.opened.connect([&just_opened] { just_opened = true; });
  session.compile_finished.connect([&window, &dock, &just_opened] {
    const size_t guesses = current_guesses(window.session()).size();
    dock.setWindowTitle(guesses > 0 ? QString("Launch (%1 guessed)").arg(guesses) : "Launch");
    if (!std::exchange(just_opened, false) || window.runner().running() || window.runner().report()) return;
    if (guesses > 0 && first_error(window.session().report()) == nullptr) window.show_view(View::Launch);
  });
}

}  // namespace tilescope::gui
