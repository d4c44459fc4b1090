#include "app/gui/models/profile_history.h"

#include <algorithm>
#include <utility>

#include "app/gui/models/line_links.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

size_t first_changed_line(const std::string& before, const std::string& after) {
  return std::count(after.begin(), std::ranges::mismatch(before, after).in2, '\n') + 1;
}

std::string change_between(const ProfileRecord& before, const ProfileRecord& after) {
  std::vector<std::string> parts;
  for (const auto field : {&Report::kernel, &Report::toolchain, &Report::arch}) {
    if (before.report.*field != after.report.*field) parts.push_back(after.report.*field);
  }
  for (const auto& [name, value] : after.choices.overrides) {
    const auto old = before.choices.overrides.find(name);
    if (old == before.choices.overrides.end() || old->second != value) parts.push_back(name + "=" + value);
  }
  for (const auto& [name, value] : before.choices.overrides) {
    if (!after.choices.overrides.contains(name)) parts.push_back(name + " as in the file");
  }
  for (const auto& [path, text] : after.texts) {
    const auto old = before.texts.find(path);
    if (old == before.texts.end() || old->second == text) continue;
    parts.push_back(file_name_of(path) + " from line " + std::to_string(first_changed_line(old->second, text)));
  }
  return parts.empty() ? "the same code" : join(parts, ", ");
}

}  // namespace

void save_record(const ProfileRecord& record, const std::string& path) {
  write_file(path, report_to_json(record.report) + '\n');
}

Choices choices_in_use(const Session& session) {
  Choices choices = session.choices();
  choices.toolchain = session.main_build().toolchain();
  return choices;
}

ProfileHistory::ProfileHistory(Session& session) : session_(session) {
  session.opened.connect([this] { take_file(); });
  session.revised.connect([this](int /*delay_ms*/) { check_staleness(); });
  session.toolchain_changed.connect([this] { check_staleness(); });
  session.compile_finished.connect([this] {
    take_saved_profile();
    check_staleness();
  });
}

void ProfileHistory::take_file() {
  shelved_[std::exchange(file_, session_.file())] = {std::move(records_), shown_, baseline_};
  std::erase_if(shelved_, [this](const auto& entry) {
    const auto belongs = [&](const Document& each) { return session_.home_of(each.path()) == entry.first; };
    return entry.first.empty() || std::ranges::none_of(session_.documents(), belongs);
  });
  Shelved own = std::exchange(shelved_[file_], {});
  records_ = std::move(own.records);
  shown_ = own.shown;
  baseline_ = own.baseline;
  announce();
}

void ProfileHistory::take_saved_profile() {
  const std::shared_ptr<const Report>& saved = session_.saved_report();
  if (!records_.empty() || saved == nullptr || saved->profile == nullptr) return;
  add({.name = file_name_of(file_), .report = *saved, .choices = choices_in_use(session_)});
  saved_profile_opened();
}

void ProfileHistory::add(ProfileRecord record) {
  record.number = records_.empty() ? 1 : records_.back()->number + 1;
  if (record.name.empty()) record.name = "profile " + std::to_string(record.number);
  std::erase_if(record.texts, [&](const auto& text) { return record.report.source(text.first) == nullptr; });
  for (const SourceText& source : record.report.sources) record.texts.emplace(source.file, source.text);
  record.heat = source_heat(record.report);
  if (!records_.empty()) record.change = change_between(*records_.back(), record);
  if (records_.size() == kMostRecords) records_.erase(records_.begin() + (records_.front() == baseline_ ? 1 : 0));
  show(records_.emplace_back(std::make_shared<const ProfileRecord>(std::move(record))));
}

void ProfileHistory::show(RecordPointer record) {
  shown_ = std::move(record);
  announce();
}

void ProfileHistory::pin(RecordPointer record) {
  baseline_ = std::move(record);
  announce();
}

void ProfileHistory::announce() {
  untangled_.reset();
  if (shown_ && baseline_ && shown_->profile().against_baseline && shown_->timed_against.lock() != baseline_) {
    auto profile = std::make_shared<Profile>(shown_->profile());
    profile->against_baseline.reset();
    untangled_ = shown_->report;
    untangled_->profile = std::move(profile);
  }
  stale_ = is_outdated();
  changed();
}

// By contents, so that undoing an edit makes the profile current again.
bool ProfileHistory::is_outdated() const {
  if (shown_ == nullptr) return false;
  return shown_->choices != choices_in_use(session_) || std::ranges::any_of(shown_->texts, [this](const auto& text) {
           if (const Document* document = session_.document(text.first)) return document->text() != text.second;
           const SourceText* compiled = session_.report().source(text.first);
           return compiled != nullptr && compiled->text != text.second;
         });
}

void ProfileHistory::check_staleness() {
  const bool stale = is_outdated();
  if (std::exchange(stale_, stale) != stale) staleness_changed();
}

SourcePosition ProfileHistory::follow(SourcePosition position) const {
  const Document* document = session_.document(position.file);
  const auto past = shown_->texts.find(position.file);
  if (document != nullptr && past != shown_->texts.end()) {
    position.line = follow_line(past->second, document->text(), position.line);
  }
  return position;
}

void ProfileHistory::load_baseline(const std::string& path) {
  Report report = report_from_json(read_file(path), path);
  if (report.profile == nullptr) {
    throw InputError("file", path + " holds no profile; save one from the Profile view, or with `tilescope profile`");
  }
  pin(std::make_shared<const ProfileRecord>(ProfileRecord{.name = file_name_of(path), .report = std::move(report)}));
}

}  // namespace tilescope::gui
