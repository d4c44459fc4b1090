#pragma once

#include <functional>
#include <span>
#include <vector>

#include "profiler/gpu_launch.h"

namespace tilescope::profiler {

struct TimedLaunch {
  GpuLaunch* launch = nullptr;
  const TensorSet* inputs = nullptr;
  /// The storages that get their contents in `inputs` back before every launch, so that a kernel that works in place
  /// always sees the same data. The others must be on the GPU already.
  std::vector<size_t> restored;
};

/// Times single launches between events, each after a flush of L2, for about 100 ms apiece after a warm-up, and gives
/// the microseconds of each. All are in one context. Several take turns: each round has one launch of each in a
/// shuffled order, and there are enough rounds for `compare_times`.
///
/// `before_batch` is called before each stretch of GPU work, which is one round or is expected to take about 100 ms
/// at most.
std::vector<std::vector<double>> time_launches(std::span<const TimedLaunch> launches,
                                               const std::function<void()>& before_batch);

}  // namespace tilescope::profiler
