#include "profiler/timing.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "core/profile/profile.h"
#include "profiler/statistics.h"

namespace tilescope::profiler {
namespace {

using Laps = std::vector<std::vector<Lap>>;

constexpr double kWarmUpSeconds = 0.025;
constexpr double kBatchSeconds = 0.1;
/// A slow kernel is still timed this often, unless that would take longer than kPatienceSeconds.
constexpr int kWantedLaunches = 5;
constexpr int kWantedPairs = 40;
constexpr double kPatienceSeconds = 2;

constexpr double kSettled = 0.005;
/// An event's time comes in steps of about this.
constexpr double kTimerStepUs = 0.033;
constexpr double kSettlingSeconds = 0.5;
constexpr size_t kEnoughLaps = 1000;
/// nvbench's threshold. Under its power limit a GPU runs a little below its highest clock as a matter of course.
constexpr double kThrottledShare = 0.75;
constexpr double kStrainedShare = 0.97;
/// The power limit acts on the mean of some tens of milliseconds, so bursts this short with equal rests stay under it.
constexpr double kBurstSeconds = 0.01;
constexpr double kLongestRestSeconds = 0.05;
/// A strained GPU moves its clock by a percent or so ten times a second, and the median must span several such steps.
constexpr double kStrainedSeconds = 0.25;
constexpr double kGraphUs = 500;
constexpr int kMostLaunchesInGraph = 64;

std::vector<double> times_of(const std::vector<Lap>& laps) {
  std::vector<double> times;
  for (const Lap& lap : laps) times.push_back(lap.microseconds);
  return times;
}

/// Collects laps in batches, whose size follows what those before took.
class Batches {
 public:
  Batches(const Rig& rig, const BeforeBatch& before) : stopwatch_(rig), before_(before), laps_(rig.launches().size()) {
    warm_up_ = run(1);
    if (rig.mode() == CacheMode::Graph) {
      // Inside a graph, nothing could restore the inputs without being timed.
      const double fitting = rig.restores() ? 1 : kGraphUs / std::max(warm_up_.front().front().microseconds, 1.0);
      stopwatch_.use_graphs(static_cast<int>(std::clamp<double>(fitting, 1, kMostLaunchesInGraph)));
      run(1);
    }
    if (seconds_each_ < kWarmUpSeconds) warm_up_ = run(rounds_within(kWarmUpSeconds));
    seconds_ = 0;
  }

  int rounds_within(double seconds) const {
    return static_cast<int>(std::clamp<double>(seconds / seconds_each_, 1, stopwatch_.most_rounds()));
  }

  void add_batch(double seconds = kBatchSeconds) {
    const Laps more = run(rounds_within(seconds));
    for (size_t i = 0; i < more.size(); ++i) laps_[i].insert(laps_[i].end(), more[i].begin(), more[i].end());
  }

  /// Idles for as long as the last batch took.
  void rest() {
    const double seconds = std::min(last_batch_seconds_, kLongestRestSeconds);
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    seconds_ += seconds;
  }

  const Laps& warm_up() const { return warm_up_; }
  const Laps& laps() const { return laps_; }
  double seconds() const { return seconds_; }

 private:
  Laps run(int rounds) {
    before_();
    const auto start = std::chrono::steady_clock::now();
    Laps laps = stopwatch_.measure(rounds);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    double kernels_us = 0;
    for (const std::vector<Lap>& of_one : laps) kernels_us += median(times_of(of_one));
    seconds_each_ = std::max({elapsed.count() / rounds, kernels_us * 1e-6, 1e-6});
    last_batch_seconds_ = seconds_each_ * rounds;
    seconds_ += last_batch_seconds_;
    return laps;
  }

  Stopwatch stopwatch_;
  const BeforeBatch& before_;
  Laps warm_up_;
  Laps laps_;
  double seconds_each_ = 0;  ///< Of a round, with the flushes and the restoring.
  double last_batch_seconds_ = 0;
  double seconds_ = 0;
};

}  // namespace

bool strains_gpu(const std::vector<Lap>& laps, std::optional<double> highest_clock_mhz) {
  const std::optional<double> clock = summarise(laps, {}).sm_clock_mhz;
  return clock && highest_clock_mhz && *clock < kStrainedShare * *highest_clock_mhz;
}

std::vector<std::vector<double>> time_launches(const Rig& rig, const BeforeBatch& before_batch) {
  Batches batches(rig, before_batch);
  const size_t count = rig.launches().size();
  const int affordable = batches.rounds_within(kPatienceSeconds * static_cast<double>(count));
  const int fewest =
      count == 1 ? std::min(kWantedLaunches, affordable) : std::clamp(affordable, kFewestPairs, kWantedPairs);
  for (size_t done = 0; done < count || std::ssize(batches.laps().front()) < fewest; ++done) batches.add_batch();
  std::vector<std::vector<double>> times;
  for (const std::vector<Lap>& laps : batches.laps()) times.push_back(times_of(laps));
  return times;
}

Timing time_until_settled(const Rig& rig, std::optional<double> highest_clock_mhz, const BeforeBatch& before_batch) {
  Batches batches(rig, before_batch);
  const int fewest = std::min(kFewestPairs, batches.rounds_within(kPatienceSeconds));
  const bool is_strained = strains_gpu(batches.warm_up().front(), highest_clock_mhz);
  while (true) {
    if (is_strained) batches.rest();
    batches.add_batch(is_strained ? kBurstSeconds : kBatchSeconds);
    const std::vector<Lap>& laps = batches.laps().front();
    const bool is_long_enough = is_strained ? batches.seconds() >= kStrainedSeconds
                                            : laps.size() >= kEnoughLaps || batches.seconds() >= kBatchSeconds / 2;
    if (std::ssize(laps) < fewest || !is_long_enough) continue;
    Timing timing = summarise(laps, highest_clock_mhz);
    if (timing.settled || batches.seconds() >= kSettlingSeconds) return timing;
  }
}

Timing summarise(const std::vector<Lap>& laps, std::optional<double> highest_clock_mhz) {
  std::vector<Lap> kept = laps;
  std::erase_if(kept, [&](const Lap& lap) {
    return lap.sm_clock_mhz && highest_clock_mhz && *lap.sm_clock_mhz < kThrottledShare * *highest_clock_mhz;
  });
  // A clock that is low most of the time is this GPU's real one, locked or at its limit.
  if (2 * kept.size() < laps.size()) kept = laps;
  Timing timing{.samples_us = times_of(kept), .throttled = static_cast<int>(laps.size() - kept.size())};
  std::vector<double> sorted = timing.samples_us;
  std::ranges::sort(sorted);
  timing.median_us = median(sorted);
  timing.lower_quartile_us = sorted[sorted.size() / 4];
  timing.upper_quartile_us = sorted[sorted.size() - 1 - sorted.size() / 4];
  const double margin = median_margin(sorted);
  timing.uncertainty = timing.median_us > 0 ? margin / timing.median_us : 0;
  timing.settled = sorted.size() >= kFewestPairs && (timing.uncertainty <= kSettled || margin <= kTimerStepUs);
  std::vector<double> clocks;
  for (const Lap& lap : kept) {
    if (lap.sm_clock_mhz) clocks.push_back(*lap.sm_clock_mhz);
  }
  if (!clocks.empty()) timing.sm_clock_mhz = median(std::move(clocks));
  return timing;
}

}  // namespace tilescope::profiler
