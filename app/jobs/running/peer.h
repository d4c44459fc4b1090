#pragma once

#include <map>
#include <string>

#include "app/jobs/running/roles.h"
#include "app/jobs/running/sides.h"
#include "core/tensor_file.h"
#include "profiler/devices.h"

namespace tilescope::jobs {

/// If the side's reference is a toolchain, builds it here and puts it in the request, for a worker that cannot compile.
/// `build_for` is a `target_text`. Throws what stops the build.
void attach_peer(const BuiltSide& side, const std::string& build_for, JobRequest& request, const JobObserver& observer);

/// One result of a run, as a reference would give it.
Array copy_of(const TensorSet& tensors, const Tensor& tensor);

/// The reference of `[reference] toolchain = "ID"`: the same launch, built by that toolchain.
class PeerReference {
 public:
  /// Builds at once, and throws what stops the build. A saved report's launch is built from the sources that it holds.
  /// The arguments must outlive this.
  PeerReference(const BuiltSide& side, const JobRequest& request, const profiler::DeviceInfo& device,
                const JobObserver& observer);

  /// Runs it, and gives each tensor that `roles` calls an output or that it changed. Throws InputError with code
  /// `reference` if it crashes, after adding the `gpu-fault` to the side's report.
  std::map<std::string, Array> compute(const TensorSet& inputs, const TensorRoles& roles) const;

  /// "the build by triton@3.6.0+ptxas@12.8.93".
  std::string describe() const { return "the build by " + peer_.toolchain; }
  /// False if it is the very build under test.
  bool is_independent() const { return peer_.toolchain != tested_.toolchain || peer_.binary != tested_.binary; }

 private:
  Report& tested_;
  const JobRequest& request_;
  const profiler::DeviceInfo& device_;
  const JobObserver& observer_;
  Report peer_;
};

}  // namespace tilescope::jobs
