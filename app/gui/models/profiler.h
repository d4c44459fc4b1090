#pragma once

#include <optional>
#include <string>

#include "app/gui/models/profile_history.h"
#include "app/gui/models/runner.h"

namespace tilescope::gui {

/// Profiles a session's main build, into a history. Its worker gets no other jobs, and lasts as long as the file and
/// the device do, because it keeps the GPU's context, the counters' set-up and the tensors.
class Profiler {
 public:
  /// The device, the seed and the time limit are the runner's.
  Profiler(Session& session, Runner& runner, ProfileHistory& history, const std::string& worker_program);

  /// Only the mode and the metrics count.
  const ProfileOptions& options() const { return options_; }
  void set_options(ProfileOptions options);
  /// Whether each change that compiles is profiled. Opening a file turns it off.
  bool follows_edits() const { return follows_edits_; }
  void set_follows_edits(bool follows);

  /// May ask for trust, as a compile would.
  void start();
  void cancel();

  bool running() const { return state_ != State::Idle; }
  const Progress& progress() const { return progress_; }
  /// Of the last job. A cancelled one has no error.
  ExitStatus status() const { return status_; }
  const std::optional<Diagnostic>& error() const { return error_; }

  const WorkerClient& worker() const { return worker_; }

  Signal<> changed;  ///< Started, progressed or ended, or has other options.

 private:
  enum class State { Idle, Waiting, Running };

  void begin();
  void submit();
  void finish(Report report);
  void follow_edit();
  void take_device();
  void drop_worker();

  Session& session_;
  Runner& runner_;
  ProfileHistory& history_;
  WorkerClient worker_;
  std::string device_;
  ProfileOptions options_{.mode = "cold"};
  bool follows_edits_ = false;

  State state_ = State::Idle;
  Progress progress_;
  ProfileRecord pending_;
  uint64_t revision_ = 0;  ///< This and the next are of the last job.
  const Build* build_ = nullptr;
  ExitStatus status_ = ExitStatus::Success;
  std::optional<Diagnostic> error_;
};

}  // namespace tilescope::gui
