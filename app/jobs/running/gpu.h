#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/jobs/running/roles.h"
#include "core/job.h"
#include "core/report.h"
#include "profiler/repeated_run.h"

namespace tilescope::jobs {

/// The GPU that `--device` names, or nothing for the CPU.
std::optional<profiler::DeviceInfo> choose_device(const std::string& name);
std::optional<profiler::DeviceInfo> choose_device(const std::string& name, const profiler::DeviceList& list);

/// Says that kernels are about to be in flight, so that the worker is stopped if they never end.
void announce_kernels(const JobRequest& request, const JobObserver& observer, std::string phase, size_t count = 1,
                      double extra_seconds = 0);

/// A report's binary on the GPU. Every method throws profiler::KernelFault if the kernel crashes.
class LoadedBuild {
 public:
  /// Throws as GpuLaunch does. A binary that the driver refuses is explained from the tools that made it.
  LoadedBuild(const profiler::GpuTensors& memory, const Report& report, const JobRequest& request,
              const JobObserver& observer);

  profiler::GpuLaunch& launch() { return launch_; }

  /// One run, with the blank tensors poisoned.
  profiler::GpuOutputs run(const TensorSet& inputs, const TensorRoles& roles);

  /// Launches again after `run` gave `first`. Of the plan, the caller gives the effort and the tolerances.
  profiler::Repeats repeat(const TensorSet& inputs, const TensorRoles& roles, const profiler::GpuOutputs& first,
                           profiler::RepeatPlan plan);

  /// For a build with no tile IR: settles the role of each tensor that the launch gives none. One that a run changes
  /// is an output, and it is blank if poisoning it changes nothing in what is written.
  void observe_roles(const TensorSet& inputs, TensorRoles& roles);

 private:
  profiler::GpuOutputs run_poisoned(const TensorSet& inputs, const std::vector<std::string>& poisoned);

  const JobRequest& request_;
  const JobObserver& observer_;
  profiler::GpuLaunch launch_;
};

/// Throws InputError if the tensors and their guard zones would not fit on the GPU even if it were empty.
void require_room_on(const profiler::DeviceInfo& device, const TensorSet& tensors);

/// The storages that a launch reads and changes, which must be restored before it is repeated.
std::vector<size_t> storages_in_place(const TensorSet& inputs, const TensorRoles& roles);

}  // namespace tilescope::jobs
