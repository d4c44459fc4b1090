#pragma once

#include <memory>
#include <string>
#include <vector>

#include "app/gui/models/session.h"
#include "core/profile/heat.h"
#include "core/profile/profile.h"

namespace tilescope::gui {

/// A profile with what it was made from.
struct ProfileRecord {
  int number = 0;    ///< From 1, within one opened file; 0 for a baseline that was read from a file.
  std::string name;  ///< "profile 3", or the name of its file.
  Report report;     ///< It has a profile.
  Texts texts;       ///< Which its line numbers refer to.
  Choices choices;
  std::string change;  ///< What tells it from the one before.
  std::vector<LineHeat> heat;
  /// The baseline that it was launched in turns with.
  std::weak_ptr<const ProfileRecord> timed_against;

  const Profile& profile() const { return *report.profile; }
};

using RecordPointer = std::shared_ptr<const ProfileRecord>;

/// Atomically, as a report. Throws InputError.
void save_record(const ProfileRecord& record, const std::string& path);

/// The profiles of the open file: the one on show, the baseline, and those before.
class ProfileHistory {
 public:
  static constexpr size_t kMostRecords = 40;

  explicit ProfileHistory(Session& session);

  /// Shows it. It needs only its report, texts, choices and `timed_against`.
  void add(ProfileRecord record);
  /// The oldest first. When there are too many, the oldest that is not the baseline goes.
  const std::vector<RecordPointer>& records() const { return records_; }

  /// Null only while there are none.
  const RecordPointer& shown() const { return shown_; }
  void show(RecordPointer record);
  /// Whether the documents or the choices are now other than those of the shown profile.
  bool stale() const { return stale_; }
  /// A place of the shown profile, in the documents as they are now. The line is 0 if it has been edited away.
  SourcePosition follow(SourcePosition position) const;

  const RecordPointer& baseline() const { return baseline_; }
  /// Null is for none.
  void pin(RecordPointer record);
  /// The baseline, unless that is the one on show.
  const ProfileRecord* compared() const { return baseline_ != shown_ ? baseline_.get() : nullptr; }
  /// The shown report, less any timing in turns with another than today's baseline.
  const Report& report() const { return untangled_ ? *untangled_ : shown_->report; }

  /// Throws InputError.
  void load_baseline(const std::string& path);

  Signal<> changed;  ///< The records, the one on show or the baseline.
  Signal<> staleness_changed;
  Signal<> saved_profile_opened;

 private:
  struct Shelved {
    std::vector<RecordPointer> records;
    RecordPointer shown;
    RecordPointer baseline;
  };

  void take_file();
  void take_saved_profile();
  void announce();
  bool is_outdated() const;
  void check_staleness();

  Session& session_;
  std::string file_;
  std::vector<RecordPointer> records_;
  RecordPointer shown_;
  RecordPointer baseline_;
  std::map<std::string, Shelved> shelved_;  ///< Those of the other files that still have a tab.
  std::optional<Report> untangled_;
  bool stale_ = false;
};

/// The session's choices, with the main toolchain spelt out.
Choices choices_in_use(const Session& session);

}  // namespace tilescope::gui
