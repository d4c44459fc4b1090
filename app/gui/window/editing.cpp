// The editor's commands, the folder tree and the problems.

#include <QDockWidget>

#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/find_bar.h"
#include "app/gui/views/problems_panel.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"

namespace tilescope::gui {
namespace {

/// An action on the editor or listing that has the keyboard.
std::function<void()> on_view(MainWindow& window, const std::function<void(CodeView&)>& action) {
  return [&window, action] {
    if (CodeView* view = window.active_view()) action(*view);
  };
}

void add_commands(MainWindow& window) {
  const auto add = [&](const QString& title, const QList<QKeySequence>& keys,
                       const std::function<void(CodeView&)>& action) {
    window.add_command(Menu::Edit, title, keys, on_view(window, action));
  };
  add("&Undo", {{"Ctrl+Z"}}, &CodeView::undo);
  add("&Redo", {{"Ctrl+Shift+Z"}, {"Ctrl+Y"}}, &CodeView::redo);
  window.menu(Menu::Edit).addSeparator();
  add("Cu&t", {{"Ctrl+X"}}, &CodeView::cut);
  add("&Copy", {{"Ctrl+C"}}, &CodeView::copy);
  add("&Paste", {{"Ctrl+V"}}, &CodeView::paste);
  add("Select &All", {{"Ctrl+A"}}, [](CodeView& view) { view.selectAll(); });
  add("Toggle Co&mment", {{"Ctrl+/"}}, [](CodeView& view) {
    if (auto* editor = dynamic_cast<SourceEditor*>(&view)) editor->toggle_comment();
  });
  window.menu(Menu::Edit).addSeparator();
  add("&Find…", {{"Ctrl+F"}}, [](CodeView& view) { view.find_bar().open(); });
  add("Find &Next", {{"F3"}}, [](CodeView& view) { view.find_bar().find_next(true); });
  add("Find Pre&vious", {{"Shift+F3"}}, [](CodeView& view) { view.find_bar().find_next(false); });
  window.add_command(Menu::Go, "&Line…", {{"Ctrl+G"}}, on_view(window, [](CodeView& view) {
                       if (const auto line = ask_line(&view, view.caret_line() + 1, view.lines()))
                         view.go_to(*line - 1);
                     }));
}

void add_problems(MainWindow& window) {
  Session& session = window.session();
  auto* problems = new ProblemsPanel(session, window.runner());
  QDockWidget& dock = window.add_view(View::Problems, problems);
  problems->place_chosen.connect([&window](const SourcePosition& position) { window.go_to(position); });
  problems->changed.connect([&dock, problems] {
    const size_t count = problems->problems().size();
    dock.setWindowTitle(count > 0 ? QString("Problems (%1)").arg(count) : "Problems");
  });
  // Only on opening: while typing, errors show in the editor, and tabs that flip would distract.
  bool& just_opened = window.make<bool>(false);
  session.opened.connect([&just_opened] { just_opened = true; });
  session.compile_finished.connect([&window, &just_opened] {
    if (!std::exchange(just_opened, false) || window.runner().running() || window.runner().report()) return;
    if (first_error(window.session().report()) != nullptr && !window.shows(View::Start))
      window.show_view(View::Problems);
  });
}

}  // namespace

void install_editing(MainWindow& window) {
  add_commands(window);
  add_problems(window);
  window.add_view(View::Files, new QWidget);
}

void browse_folder(MainWindow& window, const std::string& /*folder*/) { window.show_view(View::Files); }

}  // namespace tilescope::gui
