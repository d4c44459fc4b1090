#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/job.h"
#include "core/report.h"

// The sides of a comparison are built and run in workers of this worker, so that one that crashes, hangs or poisons
// its GPU context takes no other with it.

namespace tilescope::jobs {

struct SideJob {
  std::string label;  ///< Put before its progress; may be "".
  JobRequest request;
};

/// Does the jobs, as many at once as there are cores, and gives a report for each whatever becomes of its worker.
/// Workers that compile are kept for the next call, each for one front end, whose helper process thus stays warm.
/// Call it from one thread only, which must outlive them.
std::vector<Report> execute_apart(const std::vector<SideJob>& jobs, const JobObserver& observer);

/// How many cores this process may use.
size_t allowed_cores();

struct Worker;

/// A worker that compiles one kernel after another, and is replaced if it dies. It belongs to the thread that uses it.
class WarmWorker {
 public:
  WarmWorker();
  ~WarmWorker();

  /// Gives a report whatever becomes of the worker, which is killed after `seconds` unless that is 0.
  Report compile(const JobRequest& request, double seconds);

 private:
  std::unique_ptr<Worker> worker_;
};

}  // namespace tilescope::jobs
