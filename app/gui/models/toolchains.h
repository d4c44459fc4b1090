#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/gui/models/signal.h"
#include "app/gui/models/worker_client.h"

namespace tilescope::gui {

/// The toolchains on this machine, and the changes that the user asks for. Nothing here waits for a worker.
class Toolchains {
 public:
  /// What the package index has of one kind.
  struct Releases {
    std::vector<std::string> versions;  ///< The newest first.
    std::string problem;
  };
  struct Outcome {
    std::string message;
    bool failed = false;
  };

  explicit Toolchains(const std::string& worker_program);

  /// There is no list until the first `refresh` has had its answer.
  bool listed() const { return listed_; }
  /// By kind, the newest first.
  const std::vector<ToolchainEntry>& entries() const { return entries_; }
  /// The ids of one kind that have no problem.
  std::vector<std::string> usable(const std::string& kind) const;
  void refresh();

  /// Null until `look_up` has had its answer.
  const Releases* releases(const std::string& kind) const;
  void look_up(const std::string& kind);

  /// Adds, installs or removes. Ignored while another change is under way.
  void change(const ToolchainChange& change);
  void cancel();
  /// The change that is under way.
  const std::optional<ToolchainChange>& pending() const { return pending_; }
  const Progress& progress() const { return progress_; }
  /// Of the last change, or of a listing that failed.
  const Outcome& outcome() const { return outcome_; }

  std::string opened_file;  ///< The environments of its project are listed too.

  Signal<> entries_changed;
  Signal<> releases_changed;
  Signal<> state_changed;
  Signal<> change_made;
  Signal<const std::string&> manager_wanted;  ///< By the user, from a view; to install that kind, if one is given.

 private:
  void take_list(const Report& report);
  void take_releases(const Report& report);
  void take_change(const Report& report);

  WorkerClient lister_;
  WorkerClient index_;
  WorkerClient changer_;
  bool listed_ = false;
  std::vector<ToolchainEntry> entries_;
  std::string sought_kind_;
  std::map<std::string, Releases> releases_;
  std::optional<ToolchainChange> pending_;
  Progress progress_;
  Outcome outcome_;
};

}  // namespace tilescope::gui
