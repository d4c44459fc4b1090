// Opening, saving and closing files, with the questions that keep edits from being lost.

#include <QCloseEvent>
#include <algorithm>

#include "app/gui/models/trust.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"
#include "app/gui/window/workspace.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

bool any_document(const Document& /*document*/) { return true; }

}  // namespace

void MainWindow::follow_tabs() {
  const auto follow = [this](const std::string& path) {
    const std::string home = session_.home_of(path);
    if (home.empty() || home == session_.file()) return;
    try {
      session_.return_to(home);
      editors_->go_to({path});
    } catch (const Failure& failure) {
      session_.noticed(failure.what());
    }
  };
  editors_->tab_chosen.connect(follow);
  // The listings follow the typing, unless the file is being edited as a side of the diff.
  editors_->typed_in.connect([this, follow](const std::string& path) {
    if (session_.is_foreign(path) && !shows(View::Diff)) follow(path);
  });
  editors_->close_wanted.connect([this](const std::string& path) { close_tab(path); });
}

void MainWindow::show_title() {
  const std::string& file = session_.file();
  setWindowTitle(to_qt(file.empty() ? "Tilescope[*]" : file_name_of(file) + "[*] — Tilescope"));
  setWindowModified(std::ranges::any_of(session_.documents(), &Document::modified));
}

void MainWindow::go_to(const SourcePosition& position) {
  try {
    editors_->go_to(position);
  } catch (const Failure& failure) {
    session_.noticed(failure.what());
  }
}

void MainWindow::open(const std::string& path, const Choices& choices) {
  if (path.ends_with(".json") && is_file(path) && !may_discard_edits(any_document)) return;
  if (!attempt([&] { session_.open(path, choices); })) return;
  close_untouched_examples();
  workspace_->leave_start();
}

// Browsing the gallery would else leave two tabs for each click.
void MainWindow::close_untouched_examples() {
  for (const SourceEditor* editor : editors_->editors()) {
    const std::string path = editor->path();
    const bool is_touched = editor->isUndoAvailable() || session_.document(path)->modified();
    if (session_.is_foreign(path) && !is_touched && is_bundled_example(path)) session_.close_document(path);
  }
}

void MainWindow::reload() {
  if (session_.file().empty()) return;
  if (session_.is_saved_report() || editors_->current() == nullptr) return open(session_.file(), session_.choices());
  const std::string path = editors_->current()->path();
  if (!may_discard_edits([&](const Document& document) { return document.path() == path; })) return;
  attempt([&] { session_.revert(path); });
}

void MainWindow::close_tab(const std::string& path) {
  const std::string closed = path;  // The argument may belong to the tab.
  if (!may_discard_edits([&](const Document& document) { return document.path() == closed; })) return;
  session_.close_document(closed);
  if (const SourceEditor* front = editors_->current()) editors_->tab_chosen(std::string(front->path()));
  for (const SourceEditor* other : editors_->editors()) {
    if (session_.file().empty()) editors_->tab_chosen(std::string(other->path()));
  }
  if (editors_->count() == 0 && session_.file().empty()) workspace_->switch_to(Preset::Start);
}

bool MainWindow::save(const std::string& path) {
  const Document* document = session_.document(path);
  if (document == nullptr || !document->modified()) return true;
  if (document->changed_on_disk() && !ask_to_overwrite(this, path)) return false;
  return attempt([&] { session_.save(path); });
}

bool MainWindow::save_all() {
  return std::ranges::all_of(session_.documents(), [this](const Document& document) { return save(document.path()); });
}

void MainWindow::save_as() {
  if (editors_->current() == nullptr) return;
  const std::string original = editors_->current()->path();
  const std::optional<std::string> path = ask_file_to_save(this, original);
  if (!path) return;
  if (*path == original && !session_.is_saved_report()) {
    attempt([&] { session_.save(original); });
    return;
  }
  if (!may_discard_edits([&](const Document& document) { return document.path() == *path; })) return;
  attempt([&] {
    session_.document(original)->save_copy(*path);
    const Choices choices{.arch = session_.choices().arch};
    const bool is_kernel = !session_.home_of(original).empty();
    session_.close_document(*path);
    is_kernel ? session_.open(*path, choices) : editors_->go_to({*path});
    if (*path != original) session_.close_document(original);
  });
}

bool MainWindow::may_discard_edits(const std::function<bool(const Document&)>& affected) {
  std::vector<std::string> unsaved;
  for (const Document& document : session_.documents()) {
    if (document.modified() && affected(document)) unsaved.push_back(document.path());
  }
  if (unsaved.empty()) return true;
  const UnsavedAnswer answer = ask_about_unsaved(this, unsaved);
  if (answer != UnsavedAnswer::Save) return answer == UnsavedAnswer::Discard;
  return std::ranges::all_of(unsaved, [this](const std::string& path) { return save(path); });
}

bool MainWindow::ask_and_store_trust(const std::string& folder, const std::string& reason) {
  if (!ask_to_trust(this, folder, reason)) return false;
  attempt([&] { trust_folder(folder); });
  return true;
}

void MainWindow::closeEvent(QCloseEvent* event) {
  event->setAccepted(may_discard_edits(any_document));
  if (event->isAccepted()) closing();
}

}  // namespace tilescope::gui
