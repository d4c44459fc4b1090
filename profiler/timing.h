#pragma once

#include <functional>
#include <span>
#include <vector>

#include "profiler/stopwatch.h"

namespace tilescope {
struct Timing;
}

namespace tilescope::profiler {

/// Called before each stretch of GPU work, which is one round or is expected to take about 100 ms at most.
using BeforeBatch = std::function<void()>;

/// Times each launch of the rig for about 100 ms after a warm-up, and gives the microseconds of each lap. Several take
/// turns, for enough rounds for `compare_times`.
std::vector<std::vector<double>> time_launches(const Rig& rig, const BeforeBatch& before_batch);

/// Times the rig's one launch likewise, but goes on until the median is certain, and leaves out throttled laps.
/// A kernel that strains the GPU is timed in bursts, between rests that keep the power limit from acting.
Timing time_until_settled(const Rig& rig, std::optional<double> highest_clock_mhz, const BeforeBatch& before_batch);

/// Whether the laps pull the clock down, as those of a kernel do that may go on to meet the power limit.
bool strains_gpu(const std::vector<Lap>& laps, std::optional<double> highest_clock_mhz);

/// The figures of some laps, of which there is at least one. Its `mode` is left to the caller.
Timing summarise(const std::vector<Lap>& laps, std::optional<double> highest_clock_mhz);

}  // namespace tilescope::profiler
