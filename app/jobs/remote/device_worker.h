#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "core/job.h"
#include "core/place.h"
#include "core/report.h"
#include "profiler/devices.h"

namespace tilescope::jobs {

class Link;

/// What was found at a place.
struct PlaceFacts {
  std::optional<profiler::DeviceInfo> gpu;  ///< Nothing for the CPU. Only times of one `name` may be ranked together.
  /// As the `device` of a Compile request, this makes the build follow that GPU and its driver, with no connection.
  std::string build_for;
};

/// A warm worker at one place. After a fault, a crash or an endless kernel the next job gets a new one, through the
/// same connection. One thread at a time may use it, and the thread that connects must outlive it.
class DeviceWorker {
 public:
  explicit DeviceWorker(Place place);
  ~DeviceWorker();

  /// Waits for as long as the runner does, as in a queue, or until a stop is requested. Throws MachineError then, and
  /// if the runner fails or the device is not there.
  PlaceFacts connect(const JobObserver& observer = {}, const std::stop_token& stop = {});

  /// Does a job on saved builds: those that `file` and the sides of `diff` name, on disk or among the unsaved texts.
  /// The files of their launches go along, once. Connects if need be, sets the request's `device`, and always gives a
  /// report. That of a run comes without its stages, sources and binary.
  Report execute(JobRequest request, const JobObserver& observer = {});

  const Place& place() const { return place_; }
  /// Whether the worker of the last job is still there, as far as is known.
  bool is_warm() const;

 private:
  /// Puts the builds among the request's unsaved texts, with their files' paths there. Gives the last one's tensors.
  std::vector<NamedTensor> send_builds(JobRequest& request, const JobObserver& observer);

  Place place_;
  std::unique_ptr<Link> link_;
  PlaceFacts facts_;
  int facts_of_ = 0;  ///< The connection that they are of.
};

/// Whether the runner failed rather than the job, which may then be given to another.
bool runner_failed(const Report& report);

}  // namespace tilescope::jobs
