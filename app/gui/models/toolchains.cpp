#include "app/gui/models/toolchains.h"

#include <algorithm>
#include <utility>

#include "app/gui/models/build.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

/// The job's notes say what it did.
std::string notes_of(const Report& report) {
  std::vector<std::string> notes;
  for (const Diagnostic& note : report.diagnostics) notes.push_back(note.message);
  return join(notes, "; ");
}

}  // namespace

Toolchains::Toolchains(const std::string& worker_program)
    : lister_(worker_program, "toolchain list"),
      index_(worker_program, "package index"),
      changer_(worker_program, "installing") {
  lister_.finished.connect([this](const Report& report) { take_list(report); });
  index_.finished.connect([this](const Report& report) { take_releases(report); });
  changer_.finished.connect([this](const Report& report) { take_change(report); });
  changer_.progressed.connect([this](const Progress& progress) {
    progress_ = progress;
    state_changed();
  });
}

std::vector<std::string> Toolchains::usable(const std::string& kind) const {
  std::vector<std::string> ids;
  for (const ToolchainEntry& entry : entries_) {
    if (entry.kind == kind && entry.problem.empty()) ids.push_back(entry.id);
  }
  return ids;
}

void Toolchains::refresh() {
  if (lister_.process_id() == 0) lister_.submit({.kind = JobKind::Toolchains, .file = opened_file});
}

const Toolchains::Releases* Toolchains::releases(const std::string& kind) const {
  const auto found = releases_.find(kind);
  return found != releases_.end() ? &found->second : nullptr;
}

void Toolchains::look_up(const std::string& kind) {
  if (const Releases* known = releases(kind); kind == sought_kind_ || (known != nullptr && known->problem.empty())) {
    return;
  }
  releases_.erase(kind);
  sought_kind_ = kind;
  index_.stop();
  index_.submit({.kind = JobKind::Toolchains, .change = {"available", kind}});
}

void Toolchains::change(const ToolchainChange& change) {
  if (pending_) return;
  pending_ = change;
  progress_ = {"starting"};
  outcome_ = {};
  changer_.submit({.kind = JobKind::Toolchains, .file = opened_file, .change = change});
  state_changed();
}

void Toolchains::cancel() {
  if (!std::exchange(pending_, std::nullopt)) return;
  changer_.stop();
  outcome_ = {"Cancelled."};
  state_changed();
  refresh();  // It may have been done already.
}

void Toolchains::take_list(const Report& report) {
  lister_.stop();
  const bool is_news = !std::exchange(listed_, true) || entries_ != report.toolchains;
  if (const Diagnostic* error = first_error(report); error != nullptr && report.toolchains.empty()) {
    outcome_ = {error->message, true};
    state_changed();
  } else {
    entries_ = report.toolchains;
  }
  if (is_news) entries_changed();
}

void Toolchains::take_releases(const Report& report) {
  index_.stop();
  Releases& found = releases_[sought_kind_];
  for (const ToolchainEntry& entry : report.toolchains) {
    if (entry.kind == sought_kind_) found.versions.push_back(entry.version);
  }
  if (const Diagnostic* error = first_error(report)) found.problem = error->message;
  sought_kind_.clear();
  releases_changed();
}

void Toolchains::take_change(const Report& report) {
  changer_.stop();
  const Diagnostic* error = first_error(report);
  outcome_ = error != nullptr ? Outcome{error->message, true} : Outcome{notes_of(report)};
  pending_.reset();
  state_changed();
  if (error != nullptr) return;
  lister_.stop();  // Its answer may be from before the change.
  listed_ = true;
  entries_ = report.toolchains;
  entries_changed();
  change_made();
}

}  // namespace tilescope::gui
