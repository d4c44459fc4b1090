#pragma once

#include <optional>
#include <vector>

#include "profiler/rig.h"

namespace tilescope::profiler {

struct Lap {
  double microseconds = 0;
  std::optional<double> sm_clock_mhz;  ///< Known only with the rig's helpers.
};

/// Times the launches of a rig between events, with the host far enough ahead that the GPU never waits for it.
class Stopwatch {
 public:
  explicit Stopwatch(const Rig& rig);

  /// Each round has one lap of each launch, in a shuffled order. Gives the laps by launch.
  std::vector<std::vector<Lap>> measure(int rounds);
  /// The most that one call can take without filling the driver's queue before the GPU may start.
  int most_rounds() const;
  /// From now on a lap is that many launches in a graph, and its time that of one.
  void use_graphs(int launches_in_each);

 private:
  void get_ahead(size_t laps) const;
  void run_lap(size_t launch, size_t lap);
  void stamp(size_t lap) const;
  std::vector<ClockStamp> read_stamps(size_t count) const;
  void shuffle();

  const Rig& rig_;
  const GpuContext& context_;
  std::vector<size_t> order_;
  uint64_t random_ = 0;
  std::vector<cuda::Event> events_;
  std::vector<cuda::GraphExec> graphs_;
  int launches_in_lap_ = 1;
  cuda::Address stamps_ = 0;
};

}  // namespace tilescope::profiler
