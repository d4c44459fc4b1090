#pragma once

#include <span>
#include <vector>

#include "profiler/gpu_launch.h"
#include "profiler/helper_kernels.h"

namespace tilescope::profiler {

struct TimedLaunch {
  GpuLaunch* launch = nullptr;
  const TensorSet* inputs = nullptr;
  /// The storages that get their contents in `inputs` back before every launch, so that a kernel that works in place
  /// always sees the same data. The others must be on the GPU already.
  std::vector<size_t> restored;
};

enum class CacheMode : uint8_t {
  Cold,   ///< L2 is flushed before each launch.
  Hot,    ///< It holds what the launch before left.
  Graph,  ///< Hot, with several launches in a CUDA graph.
};

/// Gives every repetition of some launches, all in one context, the same start. It reads their inputs only when made.
class Rig {
 public:
  /// `helpers` come from `helper_ptx`, and may be null.
  explicit Rig(std::span<const TimedLaunch> launches, CacheMode mode = CacheMode::Cold,
               const PtxModule* helpers = nullptr);

  const GpuContext& context() const { return context_; }
  const std::vector<GpuLaunch*>& launches() const { return launches_; }
  CacheMode mode() const { return mode_; }
  const PtxModule* helpers() const { return helpers_; }
  bool restores() const { return !backups_.empty(); }

  /// Queues what comes before a launch. As in Triton's benchmarks, the flush leaves L2 full of lines to write back.
  void prepare(const GpuLaunch& launch) const;
  /// Likewise, but with clean lines, so that the kernel is not charged with writing them.
  void prepare_clean(const GpuLaunch& launch) const;
  void flush() const;

 private:
  struct Backup {
    const GpuTensors* memory;
    cuda::Address live;
    cuda::Address copy;
    size_t bytes;
  };

  void back_up(const TimedLaunch& timed, size_t storage);
  void restore(const GpuLaunch& launch) const;
  void copy(cuda::Address to, cuda::Address from, size_t bytes) const;

  const GpuContext& context_;
  std::vector<GpuLaunch*> launches_;
  CacheMode mode_;
  const PtxModule* helpers_;
  size_t flush_bytes_;
  cuda::Address flush_buffer_;
  std::vector<Backup> backups_;
};

}  // namespace tilescope::profiler
