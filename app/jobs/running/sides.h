#pragma once

#include <optional>
#include <span>

#include "compiler/ir/kernel.h"
#include "core/job.h"
#include "core/report.h"
#include "core/run_comparison.h"

namespace tilescope::jobs {

/// What `build` made for one side. With a GPU it must have gone as far as "cubin".
struct BuiltSide {
  Report* report = nullptr;
  const ir::Kernel* kernel = nullptr;  ///< Null where there is no tile IR.
  std::string file;  ///< The file that was built; beside a saved report, its launch's files are sought.
};

/// The sm (90) of the GPU that the request runs on, for `BuildGoal::gpu_sm`, or nothing for the CPU. Throws as `run`
/// does for a device that is malformed or missing.
std::optional<int> gpu_sm_of(const JobRequest& request);

/// Runs every side on the same inputs, validates each as `run` does (which fills its report's `run`, diagnostics and
/// status), compares their outputs, and on a GPU times them in turns. Of the request it reads the device, seed, full,
/// python, timeout and no_cache.
///
/// A side whose report has already failed, or that cannot be loaded, crashes or has other tensors, gets a `problem`
/// while the others go on. Only what stops them all is thrown, such as a missing GPU: the CPU runs no installed
/// toolchain's code. After a crash (a side with a `gpu-fault` diagnostic), this process cannot use a GPU
/// again: see `RunComparison::interrupted_by`.
RunComparison run_sides(std::span<const BuiltSide> sides, const JobRequest& request, const JobObserver& observer);

}  // namespace tilescope::jobs
