#pragma once

#include <vector>

#include "core/run_comparison.h"

namespace tilescope::profiler {

/// With fewer pairs, not even the smallest and the largest ratio enclose the median with 99% confidence.
constexpr int kFewestPairs = 8;

double median(std::vector<double> samples);

/// Half the width of the 99% interval of the median of sorted samples; with too few for one, half their range.
double median_margin(const std::vector<double>& sorted);

/// Compares times in microseconds that were taken in pairs, so that whatever drifts, such as the clock, cancels.
/// The ratio is the median of the pairs' ratios. Its interval comes from their order alone, so it assumes no
/// distribution and shrugs off outliers.
TimeDifference compare_times(const std::vector<double>& baseline_us, const std::vector<double>& side_us);

}  // namespace tilescope::profiler
