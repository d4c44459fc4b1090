#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "core/process.h"

namespace tilescope::jobs {

/// Whether the runner's command is `sbatch`. Throws InputError where that stands behind another command.
bool is_job_array(const std::string& runner);

/// A Slurm job array whose tasks each wait to serve one link. It is cancelled, and its folder removed, when this is
/// destroyed or the process dies.
class JobArray {
 public:
  /// Submits it with the user's own `sbatch` command. Throws MachineError if that is refused.
  explicit JobArray(const std::string& sbatch);
  ~JobArray();

  /// One for each task.
  const std::vector<std::string>& runners() const { return runners_; }

 private:
  void submit(const std::string& sbatch);
  ProcessResult list_tasks(const std::string& states) const;
  void watch(const std::stop_token& stop, std::vector<std::string> tasks) const;

  std::string folder_;
  std::string job_;
  std::string cluster_;
  std::vector<std::string> runners_;
  std::unique_ptr<ChildProcess> janitor_;
  std::jthread watcher_;
};

}  // namespace tilescope::jobs
