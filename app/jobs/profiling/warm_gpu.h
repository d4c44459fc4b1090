#pragma once

#include <filesystem>
#include <set>

#include "core/launch.h"
#include "core/profile/profile.h"
#include "profiler/cupti/counters.h"

namespace tilescope::jobs {

/// A launch's tensors with their first values. Throws InputError, before it allocates, if they cannot fit in memory.
TensorSet make_inputs(const Launch& launch, uint64_t seed);

/// What one profile leaves for the next in a worker. The context lasts for as long as the process uses that GPU.
class WarmGpu {
 public:
  static WarmGpu& of(const profiler::DeviceInfo& device);
  explicit WarmGpu(const profiler::DeviceInfo& device);

  const profiler::GpuContext& context() const { return context_; }
  const profiler::PtxModule* helpers() const { return helpers_ ? &*helpers_ : nullptr; }
  /// Throws MachineError.
  const profiler::cupti::Library& cupti();
  /// Empty until it has been asked.
  std::optional<profiler::cupti::Chip> chip;

  /// By formula, and if `measured`, as they were measured once on this kind of GPU.
  std::vector<Peak> peaks(const DeviceFacts& facts, bool measured, bool anew);

  /// Puts the launch's tensors on the GPU, unless they are there. No Scope may be open.
  void load(const Launch& launch, uint64_t seed);
  TensorSet& inputs() { return *inputs_; }
  const profiler::GpuTensors& memory() const { return *memory_; }
  /// The storages that may no longer hold their first values.
  std::set<size_t> changed;

 private:
  profiler::GpuContext context_;
  std::optional<profiler::PtxModule> helpers_;
  std::optional<profiler::cupti::Library> cupti_;
  std::vector<Peak> peaks_;

  std::optional<profiler::GpuContext::Scope> tensor_scope_;
  std::optional<TensorSet> inputs_;
  std::optional<profiler::GpuTensors> memory_;
  std::string origin_;  ///< The seed, and the stamps of the tensors' files.
};

}  // namespace tilescope::jobs
