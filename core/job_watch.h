#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/job_protocol.h"
#include "core/process.h"

namespace tilescope {

/// Follows one request from the client's side, and makes the report that a dead or overdue worker could not.
/// Such a report keeps the draft and the stages that had arrived.
class JobWatch {
 public:
  explicit JobWatch(JobRequest request);

  /// Pass every message, in order. Those of other generations are ignored. Returns the report once there is one: the
  /// worker's own, or a refusal of a worker whose Hello names another protocol.
  std::optional<Report> observe(WorkerMessage message);

  /// When to kill the worker and use `overdue_report`. It may change with every message.
  Deadline deadline() const { return deadline_; }

  /// An endless kernel is a failed run; a compile that never ends is a `limit`.
  Report overdue_report() const;

  /// For a worker that ended before it reported: `internal`, with the end of its stderr.
  Report crash_report(const ProcessExit& exit, std::string_view errors) const;

  /// For a job that anything else stopped, such as a worker that could not be started.
  Report failure_report(const Failure& failure) const;

 private:
  JobRequest request_;
  Report partial_;
  Progress progress_;
  Deadline deadline_;
};

}  // namespace tilescope
