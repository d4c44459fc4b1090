// The session's documents: opening, editing, closing, and following their files on disk.

#include <algorithm>
#include <fstream>
#include <utility>

#include "app/gui/models/session.h"
#include "core/file.h"

namespace tilescope::gui {
namespace {

/// Longer than the gap between the keys of a word, and short enough to feel immediate.
constexpr int kDebounceMs = 180;

bool is_binary(const std::string& path) { return extension_of(path) == ".cubin"; }
bool is_report(const std::string& path) { return path.ends_with(".json"); }

long count_at_home(const std::map<std::string, std::string>& homes, const std::string& home) {
  return std::ranges::count_if(homes, [&](const auto& each) { return each.second == home; });
}

/// A report may be large, and is read on another thread.
void check_readable(const std::string& path) {
  if (!is_file(path) || !std::ifstream(path)) read_file(path);
}

}  // namespace

void Session::open(const std::string& path, Choices choices) {
  const std::string file = absolute_path(path);
  const bool has_text = !is_report(file) && !is_binary(file);
  const bool replaces_all = is_report(file) || is_saved_report();
  std::optional<Document> loaded;
  if (!has_text) {
    check_readable(file);
  } else if (replaces_all || document(file) == nullptr) {
    loaded = Document::load(file);
  }
  if (replaces_all) drop_documents([](const Document& /*each*/) { return true; });
  follow_documents();
  if (!file_.empty()) left_choices_[file_] = choices_;
  if (has_text) homes_[file] = file;
  if (loaded) document_added(documents_.emplace_back(std::move(*loaded)));
  take_file(file, std::move(choices));
}

void Session::return_to(const std::string& home) {
  const std::string file = home;  // NOLINT(performance-unnecessary-copy-initialization): `open` may change it.
  const Choices choices = left_choices_[file];
  const bool was_open = document(file) != nullptr;
  open(file, choices);
  if (!was_open && count_at_home(homes_, file) > 1) close_document(file);
}

const Document* Session::document(const std::string& path) const {
  const auto found = std::ranges::find(documents_, path, &Document::path);
  return found != documents_.end() ? &*found : nullptr;
}

Document* Session::find_document(const std::string& path) { return const_cast<Document*>(document(path)); }

// Unmodified documents count too: the listings must match the screen even if the disk has changed.
Texts Session::texts() const {
  Texts texts;
  for (const Document& shown : documents_) {
    if (!shown.read_only() && (!is_foreign(shown.path()) || shown.modified())) texts[shown.path()] = shown.text();
  }
  return texts;
}

std::string Session::home_of(const std::string& path) const {
  const auto found = homes_.find(path);
  return found != homes_.end() ? found->second : "";
}

bool Session::is_foreign(const std::string& path) const {
  const std::string home = home_of(path);
  if (home.empty() || home == file_ || path == source_.file || report().source(path) != nullptr) return false;
  const std::optional<Launch>& launch = launched_report().launch;
  return !launch || launch->reference.python_file != path;
}

void Session::add_document(const std::string& path) {
  if (document(path) != nullptr) return;
  if (is_saved_report()) {
    const SourceText* source = report().source(path);
    for (size_t i = 0; source == nullptr && saved_report_ != nullptr && i < saved_report_->variants.size(); ++i) {
      source = saved_report_->variants[i].source(path);
    }
    if (source == nullptr) throw InputError("file", "the saved report does not hold " + path);
    documents_.push_back(Document::frozen(path, source->text));
  } else {
    documents_.push_back(Document::load(path));
  }
  dismissed_.erase(path);
  if (path == file_ || path == report().source_file || path == report().launch_file) homes_[path] = file_;
  document_added(documents_.back());
}

void Session::add_built_documents(const Report& built) {
  for (const std::string& path : {built.source_file.empty() ? source_.file : built.source_file, built.launch_file}) {
    if (path.empty() || is_binary(path) || is_report(path) || dismissed_.contains(path)) continue;
    try {
      add_document(path);
      homes_[path] = file_;
    } catch (const InputError& error) {
      if (built.status == ExitStatus::Success) noticed(error.what());
    }
  }
}

void Session::edit(const std::string& path, std::string text) {
  Document* edited = find_document(path);
  if (edited == nullptr || edited->text() == text) return;
  edited->set_text(std::move(text));
  if (!edited->modified() && conflicts_.erase(path) > 0) write_times_.erase(path);
  changed(kDebounceMs);
  documents_changed();
}

void Session::save(const std::string& path) {
  if (Document* saved = find_document(path); saved != nullptr && !saved->read_only()) saved->save();
  conflicts_.erase(path);
  documents_changed();
}

void Session::drop_documents(const std::function<bool(const Document&)>& goes) {
  for (auto each = documents_.begin(); each != documents_.end();) {
    if (!goes(*each)) {
      ++each;
      continue;
    }
    const std::string path = each->path();
    each = documents_.erase(each);
    homes_.erase(path);
    conflicts_.erase(path);
    write_times_.erase(path);
    document_closed(path);
  }
}

void Session::close_document(const std::string& path) {
  const Document* closing = document(path);
  if (closing == nullptr) return;
  const bool had_edits = closing->modified();
  const bool was_own = home_of(path) == file_;
  dismissed_.insert(path);
  drop_documents([closing](const Document& each) { return &each == closing; });
  if (was_own && count_at_home(homes_, file_) == 0) {
    if (is_saved_report()) drop_documents([](const Document& /*each*/) { return true; });
    take_file({}, {});
  } else if (had_edits) {
    changed(0);
  }
  documents_changed();
}

void Session::revert(const std::string& path) {
  Document* reverted = find_document(path);
  if (reverted == nullptr || reverted->read_only()) return;
  *reverted = Document::load(path);
  conflicts_.erase(path);
  document_reloaded(*reverted);
  changed(0);
  documents_changed();
}

bool Session::recover(Document recovered, const std::string& home) {
  const std::string path = recovered.path();
  Document* shown = find_document(path);
  if (is_saved_report() || (shown != nullptr && shown->modified())) return false;
  if (!home.empty()) homes_.emplace(path, home);
  write_times_.erase(path);
  if (shown != nullptr) {
    document_reloaded(*shown = std::move(recovered));
  } else {
    document_added(documents_.emplace_back(std::move(recovered)));
  }
  follow_documents();
  changed(0);
  documents_changed();
  return true;
}

void Session::accept_disk(const std::string& path) {
  if (Document* kept = find_document(path)) kept->accept_disk();
  conflicts_.erase(path);
  documents_changed();
}

void Session::follow_disk() {
  if (is_saved_report()) return;
  const bool documents = follow_documents();
  if (have_other_sources_changed() || documents) changed(0);
}

bool Session::is_newly_written(const std::string& path) {
  std::error_code error;
  const auto time = std::filesystem::last_write_time(path, error);
  return !error && std::exchange(write_times_[path], time) != time;
}

/// Returns whether a document that the build may read was reloaded.
bool Session::follow_documents() {
  bool matters = false;
  bool any = false;
  for (Document& shown : documents_) {
    if (!shown.read_only() && shown.gone() == is_file(shown.path())) {
      any = true;
      shown.set_gone(!shown.gone());
      write_times_.erase(shown.path());
      if (shown.gone()) noticed(file_name_of(shown.path()) + " is no longer on disk. Saving it makes it again.");
    }
    if (!is_newly_written(shown.path())) continue;
    if (shown.modified()) {
      any |= shown.changed_on_disk() ? conflicts_.insert(shown.path()).second : conflicts_.erase(shown.path()) > 0;
    } else if (reload(shown)) {
      any = true;
      matters |= !is_foreign(shown.path());
    }
  }
  if (any) documents_changed();
  return matters;
}

bool Session::have_other_sources_changed() {
  bool any = false;
  if (source_.language == Language::Cubin) {
    const bool seen = write_times_.contains(source_.file);
    any |= is_newly_written(source_.file) && seen;
  }
  for (const Build* used : builds_in_use()) {
    for (const SourceText& source : used->report().sources) {
      if (document(source.file) != nullptr || is_binary(source.file) || !is_newly_written(source.file)) continue;
      try {
        any |= Document::load(source.file).text() != source.text;
      } catch (const InputError&) {
        any = true;  // The compile will say what is wrong with it.
      }
    }
  }
  return any;
}

bool Session::reload(Document& document) {
  if (!document.changed_on_disk()) return false;
  try {
    document = Document::load(document.path());
  } catch (const InputError& error) {
    noticed(error.what());
    return false;
  }
  document_reloaded(document);
  noticed("Reloaded " + file_name_of(document.path()) + ", which changed on disk.");
  return true;
}

}  // namespace tilescope::gui
