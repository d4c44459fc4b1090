// The editor's commands, going to definitions and back, the problems and the folder tree.

#include <QApplication>
#include <QDockWidget>
#include <QFileDialog>
#include <QMenu>
#include <QTimer>

#include "app/gui/models/definition_finder.h"
#include "app/gui/models/place_history.h"
#include "app/gui/views/completer.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/files_view.h"
#include "app/gui/views/find_bar.h"
#include "app/gui/views/problems_panel.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/features.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"
#include "app/gui/window/workspace.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

/// An action on the editor or listing that has the keyboard.
std::function<void()> on_view(MainWindow& window, const std::function<void(CodeView&)>& action) {
  return [&window, action] {
    if (CodeView* view = window.active_view()) action(*view);
  };
}

/// The same for one that changes the text, which the keys must not do from another pane or from the find bar.
std::function<void()> on_text(MainWindow& window, const std::function<void(CodeView&)>& action) {
  return on_view(window, [&window, action](CodeView& view) {
    const QDockWidget* dock = window.workspace().active_dock();
    const bool is_elsewhere = dock != nullptr && !dock->isAncestorOf(&view);
    const bool is_in_find_bar = !view.hasFocus() && view.isAncestorOf(QApplication::focusWidget());
    if (!is_elsewhere && !is_in_find_bar) action(view);
  });
}

// Scintilla leaves a moved line selected, and the next key would replace it.
void move_lines(CodeView& view, bool up) {
  const bool had_selection = view.hasSelectedText();
  int line = 0;
  int column = 0;
  view.getCursorPosition(&line, &column);
  view.SendScintilla(up ? CodeView::SCI_MOVESELECTEDLINESUP : CodeView::SCI_MOVESELECTEDLINESDOWN);
  if (had_selection || !view.hasSelectedText()) return;
  const long start = view.SendScintilla(CodeView::SCI_GETSELECTIONSTART);
  view.setCursorPosition(static_cast<int>(view.SendScintilla(CodeView::SCI_LINEFROMPOSITION, start)), column);
}

/// An action on the editor that has the keyboard, else on the current tab's.
std::function<void()> on_editor(MainWindow& window, const std::function<void(SourceEditor&)>& action) {
  return [&window, action] {
    auto* editor = dynamic_cast<SourceEditor*>(window.active_view());
    if (editor == nullptr) editor = window.editors().current();
    if (editor == nullptr) return;
    editor->setFocus();
    action(*editor);
  };
}

void focus_editor(MainWindow& window) {
  if (SourceEditor* editor = window.editors().current()) editor->setFocus();
}

/// Moves the caret between places, and remembers where it was.
class Navigator {
 public:
  explicit Navigator(MainWindow& window) : window_(window) {
    // A move to another file takes several steps, and only where it ends is worth coming back to.
    settling_.setSingleShot(true);
    settling_.callOnTimeout([this] { note_place(); });
    QObject::connect(&window.editors(), &QTabWidget::currentChanged, &settling_, [this] { settling_.start(); });
    window.editors().editor_added.connect([this](SourceEditor& editor) {
      QObject::connect(&editor, &QsciScintilla::cursorPositionChanged, &settling_, [this] { settling_.start(); });
      editor.lines_added.connect([this, &editor](int line, int added) { history_.shift(editor.path(), line, added); });
      editor.step_wanted.connect([this](bool forward) { step(forward); });
    });
  }

  void jump_to(const SourcePosition& place) {
    note_place();
    window_.go_to(place);
    note_place(true);
  }

  void step(bool forward) {
    note_place();
    if (const std::optional<SourcePosition> place = history_.step(forward)) return window_.go_to(*place);
    window_.session().noticed(forward ? "There is no later place to go to." : "There is no earlier place to go to.");
  }

 private:
  void note_place(bool is_jump = false) {
    if (const SourceEditor* editor = window_.editors().current()) history_.arrive(editor->caret_position(), is_jump);
  }

  MainWindow& window_;
  PlaceHistory history_;
  QTimer settling_;
};

void add_edit_commands(MainWindow& window) {
  const auto add = [&](const QString& title, const QList<QKeySequence>& keys,
                       const std::function<void(CodeView&)>& action) {
    window.add_command(Menu::Edit, title, keys, on_view(window, action));
  };
  const auto add_change = [&](const QString& title, const QList<QKeySequence>& keys,
                              const std::function<void(CodeView&)>& action) {
    window.add_command(Menu::Edit, title, keys, on_text(window, action));
  };
  const auto add_for_editor = [&](const QString& title, const QList<QKeySequence>& keys,
                                  const std::function<void(SourceEditor&)>& action) {
    window.add_command(Menu::Edit, title, keys, on_editor(window, action));
  };
  Session& session = window.session();
  add_change("&Undo", {{"Ctrl+Z"}}, &CodeView::undo);
  add_change("&Redo", {{"Ctrl+Shift+Z"}, {"Ctrl+Y"}}, &CodeView::redo);
  window.menu(Menu::Edit).addSeparator();
  add_change("Cu&t", {{"Ctrl+X"}}, &CodeView::cut);
  add("&Copy", {{"Ctrl+C"}}, &CodeView::copy);
  add_change("&Paste", {{"Ctrl+V"}}, &CodeView::paste);
  add("Select &All", {{"Ctrl+A"}}, [](CodeView& view) { view.selectAll(); });
  window.menu(Menu::Edit).addSeparator();
  add_change("Toggle Co&mment", {{"Ctrl+/"}}, [](CodeView& view) {
    if (auto* editor = dynamic_cast<SourceEditor*>(&view)) editor->toggle_comment();
  });
  add_change("&Duplicate Line or Selection", {{"Ctrl+D"}},
             [](CodeView& view) { view.SendScintilla(CodeView::SCI_SELECTIONDUPLICATE); });
  add_change("Move Lines Up", {{"Alt+Up"}}, [](CodeView& view) { move_lines(view, true); });
  add_change("Move Lines Down", {{"Alt+Down"}}, [](CodeView& view) { move_lines(view, false); });
  add_for_editor("C&omplete", {{"Ctrl+Space"}}, [&session](SourceEditor& editor) {
    if (editor.completer() == nullptr) return session.noticed("Completion is for Python files.");
    if (!editor.completer()->offer()) session.noticed("There is nothing to complete here.");
  });
  add_for_editor("Show &Signature", {{"Ctrl+Shift+Space"}}, [&session](SourceEditor& editor) {
    if (editor.completer() != nullptr && editor.completer()->show_signature()) return;
    session.noticed("The caret is in no call of Triton, of cuTile or of a function of this file.");
  });
  window.menu(Menu::Edit).addSeparator();
  add("&Find…", {{"Ctrl+F"}}, [](CodeView& view) { view.find_bar().open(); });
  add("Find &Next", {{"F3"}}, [](CodeView& view) { view.find_bar().find_next(true); });
  add("Find Pre&vious", {{"Shift+F3"}}, [](CodeView& view) { view.find_bar().find_next(false); });
  add("R&eplace…", {{"Ctrl+H"}}, [&session](CodeView& view) {
    if (view.isReadOnly()) session.noticed("This text cannot be edited, so it can only be searched.");
    view.find_bar().open_to_replace();
  });
}

void add_go_commands(MainWindow& window, Navigator& navigator) {
  Session& session = window.session();
  auto& finder = window.make<DefinitionFinder>(session, window.worker_program());
  window.add_work([&finder] { return finder.busy(); }, [&finder] { finder.cancel(); });
  finder.found.connect([&window, &navigator](const SourcePosition& place) {
    const SourceEditor* editor = window.editors().current();
    const std::optional<Word> word = editor != nullptr ? editor->word_at_caret() : std::nullopt;
    if (word && word->position == place) window.session().noticed("This is where '" + word->text + "' is defined.");
    navigator.jump_to(place);
  });
  window.editors().editor_added.connect([&finder](SourceEditor& editor) {
    editor.definition_wanted.connect([&finder, &editor] { finder.find(editor.caret_position()); });
  });
  window.add_command(Menu::Go, "&Back", {{"Alt+Left"}}, [&navigator] { navigator.step(false); });
  window.add_command(Menu::Go, "&Forward", {{"Alt+Right"}}, [&navigator] { navigator.step(true); });
  window.add_command(Menu::Go, "&Definition", {{"F12"}},
                     on_editor(window, [&finder](SourceEditor& editor) { finder.find(editor.caret_position()); }));
  window.add_command(Menu::Go, "&Line…", {{"Ctrl+G"}}, on_view(window, [](CodeView& view) {
                       if (const auto line = ask_line(&view, view.number_of(view.caret_line()), view.last_number()))
                         view.go_to_number(*line);
                     }));
  window.add_command(Menu::Go, "&Matching Bracket", {{"Ctrl+Shift+\\"}, {"Ctrl+|"}},
                     on_editor(window, &SourceEditor::moveToMatchingBrace));
}

void add_problems(MainWindow& window, Navigator& navigator) {
  Session& session = window.session();
  auto* problems = new ProblemsPanel(session, window.runner());
  QDockWidget& dock = window.add_view(View::Problems, problems);
  problems->place_chosen.connect([&navigator](const SourcePosition& position) { navigator.jump_to(position); });
  problems->left.connect([&window] { focus_editor(window); });
  problems->changed.connect([&dock, problems] {
    const size_t count = problems->problems().size();
    dock.setWindowTitle(count > 0 ? QString("Problems (%1)").arg(count) : "Problems");
  });
  // Only on opening: while typing, errors show in the editor, and tabs that flip would distract.
  bool& just_opened = window.make<bool>(false);
  session.opened.connect([&just_opened] { just_opened = true; });
  session.compile_finished.connect([&window, &just_opened] {
    if (!std::exchange(just_opened, false) || window.runner().running() || window.runner().report()) return;
    if (first_error(window.session().report()) != nullptr && !window.shows(View::Start)) {
      window.offer_view(View::Problems);
    }
  });
  const auto step = [&window, &navigator, problems](bool forward) {
    const SourceEditor* editor = window.editors().current();
    const Diagnostic* next = problems->step(editor != nullptr ? editor->caret_position() : SourcePosition(), forward);
    if (next != nullptr) return navigator.jump_to(SourcePosition(next->position));
    if (problems->problems().empty()) return window.session().noticed("There are no problems.");
    window.focus_view(View::Problems);
  };
  window.add_command(Menu::Go, "Next &Problem", {{"F2"}}, [step] { step(true); });
  window.add_command(Menu::Go, "Previous Problem", {{"Shift+F2"}}, [step] { step(false); });
}

void open_choice(MainWindow& window, Navigator& navigator, const KernelIndex& kernels, const FileChoice& choice,
                 const FileChoice& current) {
  const Session& session = window.session();
  const FileOutline* outline = kernels.find(choice.path);
  const bool has_no_kernel = outline != nullptr && outline->kernels.empty() && outline->problem.empty();
  const bool is_compiled = choice.kernel.name.empty()
                               ? choice.path == session.file() || choice.path == current.path
                               : choice.path == current.path && choice.kernel.name == current.kernel.name;
  const bool has_text = !choice.path.ends_with(".json") && !choice.path.ends_with(".cubin");
  // A helper is looked at, and edited, for the sake of the kernel that is being compiled.
  const bool is_helper = has_no_kernel && !session.file().empty();
  if ((is_compiled || is_helper) && has_text && !session.is_saved_report() && !window.shows(View::Start)) {
    return navigator.jump_to({choice.path, choice.kernel.line});
  }
  window.open(choice.path, {.kernel = choice.kernel.name, .arch = session.choices().arch});
}

void add_files(MainWindow& window, Navigator& navigator) {
  auto& kernels = window.make<KernelIndex>(window.worker_program());
  auto* files = new FilesView(window.session(), kernels, window.make<FileSearch>(kernels));
  window.add_view(View::Files, files);
  window.add_work([files] { return files->busy(); }, [files] { files->end_search(); });
  window.views_changed.connect([&window, files] { files->set_active(window.shows(View::Files)); });
  files->left.connect([&window] { focus_editor(window); });
  // A file's first compile brings up its guesses or its errors, which may share a dock with the tree being browsed.
  bool& is_browsing = window.make<bool>(false);
  files->chosen.connect([&window, &navigator, &kernels, &is_browsing, files](const FileChoice& choice, bool in_tree) {
    open_choice(window, navigator, kernels, choice, files->current_kernel());
    is_browsing = in_tree && window.session().compiling();
  });
  window.session().compile_shown.connect([&window, &is_browsing] {
    if (std::exchange(is_browsing, false)) window.offer_view(View::Files);
  });
  const auto choose_folder = [&window, files] {
    const QString folder = QFileDialog::getExistingDirectory(&window, "Browse a Folder", to_qt(files->root()));
    if (!folder.isEmpty()) browse_folder(window, folder.toStdString());
  };
  files->folder_wanted.connect(choose_folder);
  window.menu(Menu::Go).addSeparator();
  window.add_command(Menu::Go, "File or &Kernel…", {{"Ctrl+P"}}, [&window, files, choose_folder] {
    window.show_view(View::Files);
    files->set_active(true);
    if (files->root().empty()) choose_folder();
    files->focus_search();
  });
  window.add_command(Menu::Go, "Folder &Tree", {{"Ctrl+Shift+E"}}, [&window] { window.focus_view(View::Files); });
  window.add_command(Menu::Go, "Another F&older…", {{"Ctrl+Shift+O"}}, choose_folder);
}

}  // namespace

void install_editing(MainWindow& window) {
  auto& navigator = window.make<Navigator>(window);
  add_edit_commands(window);
  add_go_commands(window, navigator);
  add_problems(window, navigator);
  add_files(window, navigator);
}

void browse_folder(MainWindow& window, const std::string& folder) {
  std::string root = absolute_path(folder);
  if (root.size() > 1 && root.ends_with('/')) root.pop_back();
  dynamic_cast<FilesView&>(*window.findChild<QWidget*>("files-view")).set_root(root);
  window.focus_view(View::Files);
}

}  // namespace tilescope::gui
