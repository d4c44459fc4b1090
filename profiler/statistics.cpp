#include "profiler/statistics.h"

#include <algorithm>
#include <cmath>

#include "core/diagnostic.h"

namespace tilescope::profiler {
namespace {

constexpr double kRiskOnEachSide = 0.005;
/// Two copies of one binary lie at different addresses, and may differ by this much however often they are timed.
constexpr double kUnresolvedShare = 0.005;
constexpr double kUnresolvedUs = 0.25;
/// A launch between two events that read the same is taken to last this long.
constexpr double kShortestUs = 0.01;

/// How many samples may be dropped from each end, for the rest still to enclose the median. Each falls below it with
/// a chance of one half, so their number is binomial.
size_t droppable(size_t count) {
  double log_chance = -static_cast<double>(count) * std::log(2.0);
  double risk = std::exp(log_chance);
  for (size_t dropped = 0;; ++dropped) {
    log_chance += std::log(static_cast<double>(count - dropped) / static_cast<double>(dropped + 1));
    risk += std::exp(log_chance);
    if (risk > kRiskOnEachSide) return dropped;
  }
}

}  // namespace

double median(std::vector<double> samples) {
  check(!samples.empty(), "no samples have a median");
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

double median_margin(const std::vector<double>& sorted) {
  const size_t dropped = sorted.size() >= kFewestPairs ? droppable(sorted.size()) : 0;
  return (sorted[sorted.size() - 1 - dropped] - sorted[dropped]) / 2;
}

TimeDifference compare_times(const std::vector<double>& baseline_us, const std::vector<double>& side_us) {
  check(baseline_us.size() == side_us.size() && side_us.size() >= kFewestPairs, "too few pairs of times to compare");
  std::vector<double> ratios;
  for (size_t i = 0; i < side_us.size(); ++i) {
    ratios.push_back(std::max(side_us[i], kShortestUs) / std::max(baseline_us[i], kShortestUs));
  }
  std::ranges::sort(ratios);
  TimeDifference time{.baseline_us = median(baseline_us),
                      .time_us = median(side_us),
                      .ratio = median(ratios),
                      .launches = static_cast<int>(ratios.size())};
  const double margin = 1 + kUnresolvedShare + kUnresolvedUs / std::max({time.baseline_us, time.time_us, kShortestUs});
  const size_t dropped = droppable(ratios.size());
  time.ratio_low = ratios[dropped] / margin;
  time.ratio_high = ratios[ratios.size() - 1 - dropped] * margin;
  if (time.ratio_low > 1) time.verdict = TimeVerdict::Slower;
  if (time.ratio_high < 1) time.verdict = TimeVerdict::Faster;
  return time;
}

}  // namespace tilescope::profiler
