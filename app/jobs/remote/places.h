#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/job.h"
#include "core/place.h"

namespace tilescope::jobs {

class JobArray;

/// The places that a request's `device` stands for, each fit for one DeviceWorker. A runner that is an `sbatch`
/// command is submitted and gives a place for each task of its array; the device "all" gives one for each GPU.
/// The arrays are cancelled when this is destroyed, or when the process dies.
class Places {
 public:
  /// Throws MachineError if Slurm refuses the job.
  explicit Places(const std::string& device, const JobObserver& observer = {});
  ~Places();

  const std::vector<Place>& all() const { return places_; }

 private:
  std::vector<std::unique_ptr<JobArray>> arrays_;
  std::vector<Place> places_;
};

}  // namespace tilescope::jobs
