#pragma once

#include <string>
#include <vector>

#include "app/gui/models/runner.h"

namespace tilescope::gui {

/// A runner, and the GPUs that it had when it was last asked.
struct KnownRunner {
  std::string command;
  std::vector<DeviceEntry> gpus;
};

/// The runners that the user has added. They are remembered with their GPUs, so that opening a window connects to
/// nothing. An automatic target becomes that of the chosen runner's GPU.
class RunnerList {
 public:
  RunnerList(Session& session, Runner& runner, const std::string& worker_program);

  const std::vector<KnownRunner>& runners() const { return runners_; }

  /// Connects, and once that has worked remembers the runner and chooses its first device. With `copy`, this Tilescope
  /// is copied there first.
  void add(const std::string& command, bool copy = false);
  void forget(const std::string& command);
  /// The runner being added, or "".
  const std::string& pending() const { return pending_; }
  void cancel();

  /// Chooses a device, for later windows too. `id` is a `places_text`.
  void choose(const std::string& id);
  /// Chooses what an earlier window chose, if that is behind a runner.
  void restore_choice();

  Signal<> changed;
  Signal<const std::string&, const Diagnostic&> failed;  ///< With the command.

 private:
  void take_answer(const Report& doctor);
  void save() const;
  void follow_target();

  Session& session_;
  Runner& runner_;
  WorkerClient doctor_;
  std::vector<KnownRunner> runners_;
  std::string pending_;
  std::string followed_arch_;  ///< The target that was chosen here rather than by the user.
};

}  // namespace tilescope::gui
