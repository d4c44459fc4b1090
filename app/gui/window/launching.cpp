// The launch panel, and the writing of a first launch file.

#include <QDockWidget>

#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/launch_panel.h"
#include "app/gui/views/value_tree.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"
#include "core/file.h"
#include "core/launch_file_text.h"

namespace tilescope::gui {
namespace {

void write_launch_file(MainWindow& window, const LaunchForm& form) {
  Session& session = window.session();
  if (!form.is_editable()) return;
  if (!form.file().empty()) return session.noticed("This kernel has a launch file: " + form.file());
  const std::string beside = launch_file_beside(session.source().file);
  window.attempt([&] {
    std::string path = form.proposed_file();
    form.new_file_text(beside);  // If there is nothing to write, that is better said before any question.
    if (path.empty()) path = ask_file_to_export(&window, beside).value_or("");
    if (path.empty()) return;
    if (extension_of(path) != ".toml") throw InputError("usage", "the name of a launch file must end with .toml");
    write_file(path, form.new_file_text(path));
    if (session.document(path) != nullptr) session.revert(path);
    Choices choices = session.choices();
    choices.overrides.clear();
    if (path == beside && session.file() == session.source().file) {
      session.choose(choices);
      session.outdate_results();
    } else {
      window.open(path, choices);
    }
    session.noticed("Wrote " + path);
  });
}

/// The launch is written once the compile of the last correction has ended.
void add_writing(MainWindow& window, const LaunchForm& form, LaunchPanel& panel) {
  Session& session = window.session();
  bool& wanted = window.make<bool>(false);
  const auto write_if_ready = [&window, &form, &wanted] {
    if (!window.session().compiling() && std::exchange(wanted, false)) write_launch_file(window, form);
  };
  panel.write_wanted.connect([&wanted, write_if_ready] {
    wanted = true;
    write_if_ready();
  });
  session.compile_shown.connect(write_if_ready);
  session.opened.connect([&wanted] { wanted = false; });
  window.add_command(Menu::Run, "&Write a Launch File", {}, [&panel] {
    panel.tree().finish_editing();
    panel.write_wanted();
  });
}

void connect_to_editor(MainWindow& window, const LaunchForm& form, LaunchPanel& panel) {
  panel.tree().place_chosen.connect([&window](const SourcePosition& place) { window.go_to(place); });
  panel.undo_wanted.connect([&window, &form] {
    if (SourceEditor* editor = window.editors().editor(form.file())) editor->undo();
  });
  panel.redo_wanted.connect([&window, &form] {
    if (SourceEditor* editor = window.editors().editor(form.file())) editor->redo();
  });
  panel.save_wanted.connect([&window, &form] { window.save(std::string(form.file())); });
}

void announce_guesses(MainWindow& window, QDockWidget& dock) {
  Session& session = window.session();
  bool& just_opened = window.make<bool>(false);
  session.opened.connect([&just_opened, &dock] {
    just_opened = true;
    dock.setWindowTitle("Launch");
  });
  session.compile_finished.connect([&window, &dock, &just_opened] {
    const size_t guesses = current_guesses(window.session()).size();
    dock.setWindowTitle(guesses > 0 ? QString("Launch (%1 guessed)").arg(guesses) : "Launch");
    if (!std::exchange(just_opened, false) || window.runner().running() || window.runner().report()) return;
    if (guesses > 0 && first_error(window.session().report()) == nullptr) window.offer_view(View::Launch);
  });
}

}  // namespace

void install_launching(MainWindow& window) {
  auto& form = window.make<LaunchForm>(window.session(), [&window](const std::string& path, const std::string& text) {
    window.editors().editor(path)->replace_contents(text);
  });
  auto* panel = new LaunchPanel(form);
  announce_guesses(window, window.add_view(View::Launch, panel));
  connect_to_editor(window, form, *panel);
  window.views_changed.connect([&window, panel] { panel->set_on_show(window.shows(View::Launch)); });
  window.add_work([panel] { return panel->busy(); });
  window.add_command(Menu::Run, "Edit the &Launch", {{"Ctrl+L"}}, [&window] { window.focus_view(View::Launch); });
  add_writing(window, form, *panel);
  window.add_command(Menu::Run, "&Keep the Temporary Values", {}, [&form] { form.keep_overrides(); });
  window.add_command(Menu::Run, "&Drop the Temporary Values", {}, [&form] { form.drop_overrides(); });
}

}  // namespace tilescope::gui
