// Opening, saving and closing files, with the questions that keep edits from being lost.

#include <QCloseEvent>
#include <QDir>
#include <algorithm>

#include "app/gui/models/trust.h"
#include "app/gui/views/editor_tabs.h"
#include "app/gui/views/theme.h"
#include "app/gui/window/main_window.h"
#include "app/gui/window/prompts.h"
#include "app/gui/window/workspace.h"
#include "core/file.h"
#include "core/launch_file_text.h"

namespace tilescope::gui {
namespace {

bool any_document(const Document& /*document*/) { return true; }

/// Gives the copy of a source the launch that the original has. Returns what the user should be told.
std::string copy_launch(const Report& built, const std::string& original, const std::string& copy) {
  if (!built.launch || built.launch_file.empty() || built.source_file != original) return "";
  const std::string path = launch_file_beside(copy);
  if (is_name_taken(path)) return file_name_of(copy) + " is launched by the " + file_name_of(path) + " that was there.";
  Launch launch = *built.launch;
  launch.source = copy;
  write_file(path, launch_file_text(launch, path));
  return "Saved " + file_name_of(copy) + ", and its launch as " + file_name_of(path) + ".";
}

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
  const std::string closed = path;  // NOLINT(performance-unnecessary-copy-initialization): it may be the tab's own.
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
  if (is_bundled_example(path)) return save_as(path);
  if (document->changed_on_disk() && !ask_to_overwrite(this, path)) return false;
  return attempt([&] { session_.save(path); });
}

bool MainWindow::save_all() {
  std::vector<std::string> paths;
  for (const Document& document : session_.documents()) paths.push_back(document.path());
  return std::ranges::all_of(paths, [this](const std::string& path) { return save(path); });
}

bool MainWindow::save_as(const std::string& path) {
  const std::string original = path;  // NOLINT(performance-unnecessary-copy-initialization): it may be the tab's own.
  const std::string in_home = QDir::homePath().toStdString() + "/" + file_name_of(original);
  const std::optional<std::string> copy = ask_file_to_save(this, is_bundled_example(original) ? in_home : original);
  if (!copy) return false;
  if (*copy == original && !session_.is_saved_report()) return attempt([&] { session_.save(original); });
  if (!may_discard_edits([&](const Document& document) { return document.path() == *copy; })) return false;
  return attempt([&] {
    session_.document(original)->save_copy(*copy);
    const Choices choices =
        session_.is_foreign(original) ? Choices{.arch = session_.choices().arch} : session_.choices();
    const std::string news = copy_launch(session_.launched_report(), original, *copy);
    const bool is_kernel = !session_.home_of(original).empty();
    session_.close_document(*copy);
    is_kernel ? session_.open(*copy, choices) : editors_->go_to({*copy});
    if (*copy != original) session_.close_document(original);
    if (!news.empty()) session_.noticed(news);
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
