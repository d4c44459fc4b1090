#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "profiler/compare.h"
#include "profiler/gpu_launch.h"

namespace tilescope::profiler {

struct GpuOutputs {
  TensorSet tensors;  ///< After one launch. Elements that it did not write keep their values from before.
  std::map<std::string, Mask> written;  ///< For each poisoned tensor.
};

/// The marker of the first launch. All its bytes are the same.
uint64_t first_poison(const Tensor& tensor);

/// Launches once on `inputs`, with the tensors named in `poisoned` filled with a marker. If any marker survives, a
/// second launch with another one tells what was left unwritten from what was written with that very value.
/// The two callbacks enclose the time that a kernel is in flight. Throws KernelFault.
GpuOutputs run_poisoned(GpuLaunch& launch, const TensorSet& inputs, const std::vector<std::string>& poisoned,
                        const std::function<void()>& before_launch, const std::function<void()>& after_launch);

}  // namespace tilescope::profiler
