#pragma once

#include <functional>
#include <vector>

#include "profiler/gpu_launch.h"

namespace tilescope::profiler {

struct Timing {
  double median_us = 0;
  int launches = 0;
};

/// Times single launches between events, each after a flush of L2, for about 100 ms after a warm-up.
///
/// The storages in `restored` get their contents in `inputs` back before every launch, so that a kernel that works in
/// place always sees the same data. `before_batch` is called before each stretch of GPU work, which is one launch or
/// is expected to take about 100 ms at most.
Timing time_launch(GpuLaunch& launch, const TensorSet& inputs, const std::vector<size_t>& restored,
                   const std::function<void()>& before_batch);

double median(std::vector<double> samples);

}  // namespace tilescope::profiler
