#include "app/gui/models/session.h"

#include <QTimer>
#include <algorithm>

#include "core/file.h"

namespace tilescope::gui {
namespace {

/// Longer than the gap between the keys of a word, and short enough to feel immediate.
constexpr int kDebounceMs = 180;
/// Polling works on network drives too, and outlasts editors that save by renaming.
constexpr int kDiskPollMs = 500;

}  // namespace

Session::Session(const std::string& worker_program)
    : worker_(worker_program, "compile"),
      debounce_(std::make_unique<QTimer>()),
      disk_poll_(std::make_unique<QTimer>()) {
  debounce_->setSingleShot(true);
  debounce_->callOnTimeout([this] { submit(); });
  disk_poll_->callOnTimeout([this] { follow_disk(); });
  disk_poll_->start(kDiskPollMs);
  // While the timer runs, whatever arrives is about a text that is no longer on the screen.
  worker_.stage_arrived.connect([this](const Listing& listing) {
    if (!debounce_->isActive()) take_stage(listing);
  });
  worker_.finished.connect([this](Report& report) {
    if (!debounce_->isActive()) take_report(report);
  });
  worker_.noticed.connect([this](const std::string& text) { noticed(text); });
}

Session::~Session() = default;

void Session::open(const std::string& path, Choices choices) {
  const std::string file = absolute_path(path);
  std::list<Document> documents;
  if (file.ends_with(".json")) {
    read_file(file);
  } else {
    documents.push_back(Document::load(file));
  }
  file_ = file;
  documents_ = std::move(documents);
  choices_ = std::move(choices);
  write_times_.clear();
  report_ = {};
  compiling_ = true;
  ++revision_;
  drop_results();
  opened();
  for (const Document& first : documents_) document_added(first);
  compile_now();
}

const Document* Session::document(const std::string& path) const {
  const auto found = std::ranges::find(documents_, path, &Document::path);
  return found != documents_.end() ? &*found : nullptr;
}

Document* Session::find_document(const std::string& path) { return const_cast<Document*>(document(path)); }

void Session::add_document(const std::string& path) {
  if (document(path) != nullptr) return;
  if (is_saved_report()) {
    const SourceText* source = report_.source(path);
    if (source == nullptr) throw InputError("file", "the saved report does not hold " + path);
    documents_.push_back(Document::frozen(path, source->text));
  } else {
    documents_.push_back(Document::load(path));
  }
  document_added(documents_.back());
}

void Session::edit(const std::string& path, std::string text) {
  Document* edited = find_document(path);
  if (edited == nullptr || edited->text() == text) return;
  edited->set_text(std::move(text));
  changed(kDebounceMs);
  documents_changed();
}

void Session::save(const std::string& path) {
  if (Document* saved = find_document(path); saved != nullptr && !saved->read_only()) saved->save();
  documents_changed();
}

void Session::choose(Choices choices) {
  if (choices == choices_) return;
  const bool other_kernel = choices.kernel != choices_.kernel;
  choices_ = std::move(choices);
  compiling_ = true;
  if (other_kernel) drop_results();
  changed(0);
}

JobRequest Session::request(JobKind kind) const {
  JobRequest job{
      .kind = kind, .file = file_, .kernel = choices_.kernel, .arch = choices_.arch, .toolchain = choices_.toolchain};
  for (const auto& [name, expression] : choices_.overrides) job.sets.push_back(name + "=" + expression);
  // Unmodified documents go too: the listings must match the screen even if the disk has changed.
  for (const Document& shown : documents_) {
    if (!shown.read_only()) job.unsaved[shown.path()] = shown.text();
  }
  return job;
}

void Session::compile_now() {
  if (file_.empty()) return;
  debounce_->stop();
  compiling_ = true;
  submit();
  compile_started();
}

const StageOutput* Session::stage(const std::string& name) const {
  const auto found = stages_.find(name);
  return found != stages_.end() ? &found->second : nullptr;
}

void Session::changed(int delay_ms) {
  ++revision_;
  compiling_ = true;
  debounce_->start(delay_ms);
  compile_started();
}

void Session::follow_disk() {
  if (is_saved_report()) return;
  const auto is_new = [this](const std::string& path) {
    std::error_code error;
    const auto time = std::filesystem::last_write_time(path, error);
    return !error && std::exchange(write_times_[path], time) != time;
  };
  bool any = false;
  for (Document& shown : documents_) any |= !shown.modified() && is_new(shown.path()) && reload(shown);
  for (const SourceText& source : report_.sources) {
    if (document(source.file) != nullptr || !is_new(source.file)) continue;
    try {
      any |= Document::load(source.file).text() != source.text;
    } catch (const InputError&) {
      any = true;  // The compile will say what is wrong with it.
    }
  }
  if (!any) return;
  changed(0);
  documents_changed();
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

void Session::submit() {
  arrived_.clear();
  worker_.submit(request(JobKind::Compile));
}

void Session::take_stage(Listing listing) {
  const std::string name = listing.name;
  arrived_.push_back(name);
  stages_[name] = {std::move(listing), revision_, request(JobKind::Compile).unsaved};
  stage_changed(name);
}

void Session::take_report(Report& report) {
  for (Listing& listing : std::exchange(report.stages, {})) {
    if (std::ranges::count(arrived_, listing.name) == 0) take_stage(std::move(listing));
  }
  report_ = std::move(report);
  if (report_.launch) launched_report_ = report_;
  if (report_.resources) assembled_report_ = report_;
  for (const std::string& path : {report_.source_file, report_.launch_file}) {
    try {
      if (!path.empty()) add_document(path);
    } catch (const InputError& error) {
      if (report_.status == ExitStatus::Success) noticed(error.what());
    }
  }
  compiling_ = false;
  compile_finished();
  compile_shown();
}

void Session::drop_results() {
  launched_report_ = assembled_report_ = {};
  for (const auto& dropped : std::exchange(stages_, {})) stage_changed(dropped.first);
}

const Diagnostic* first_error(const Report& report) {
  const auto found = std::ranges::find(report.diagnostics, Severity::Error, &Diagnostic::severity);
  return found != report.diagnostics.end() ? &*found : nullptr;
}

}  // namespace tilescope::gui
