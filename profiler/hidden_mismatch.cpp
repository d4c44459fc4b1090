#include "profiler/hidden_mismatch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tilescope::profiler {
namespace {

/// A reference that rounds in its own way is as far from the float64 run as the kernel is.
constexpr double kLeastGain = 2.5;
/// Below this, a constant with few digits or a cheaper approximation is taken to be meant.
constexpr double kLeastShare = 0x1p-12;
/// With fewer elements the rounding may be small by luck.
constexpr int64_t kFewestElements = 16;
/// Two float64 computations fall on different sides only of an exact tie.
constexpr double kMostExactTies = 0.25;

std::optional<HiddenMismatch> find_in_norm(const ThreeResults& results, const ToleranceBasis& basis, const Mask& mask) {
  const Tolerance noise{.atol = std::max(yardsticks_of(basis).noise, kLeastShare * basis.scale.lower_quartile)};
  const Comparison logic = compare(results.wide, results.expected, mask, noise);
  const double share = logic.result.relative_error;
  if (!logic.worst || logic.result.compared < kFewestElements || share < kLeastShare) return {};
  const double rounding = compare(results.declared, results.wide, mask, noise).result.relative_error;
  if (rounding == 0 || share <= kLeastGain * rounding) return {};
  return HiddenMismatch{*logic.worst, fmt::format("the whole is off by {:.2g}%, {:.2g} times what rounding explains",
                                                  100 * share, share / rounding)};
}

}  // namespace

std::optional<HiddenMismatch> find_behind_rounding(const ThreeResults& results, const ToleranceBasis& basis,
                                                   const OutputResult& result, const std::optional<Ties>& ties) {
  if (!is_float(basis.output) || result.tolerance.rtol < kLeastShare) return {};
  // A reference in the output's own precision has errors of its own, of a size that is not known.
  if (basis.scale.fits_output || bit_width(basis.reference) < 32) return {};
  Mask mask = results.mask;
  if (ties) drop_ties(*ties, mask);
  drop_settled(results.wide, results.expected, mask);
  if (std::optional<HiddenMismatch> found = find_in_norm(results, basis, mask)) return found;
  if (basis.scale.plateau == 0) return {};
  drop_from(basis.scale.plateau, results.expected, mask);
  return find_in_norm(results, basis, mask);
}

std::optional<HiddenMismatch> find_behind_ties(const ThreeResults& results, const Tolerance& tolerance) {
  const auto& [declared, wide, expected, mask] = results;
  const Comparison exact = compare(wide, expected, mask, tolerance);
  const int64_t compared = exact.result.compared;
  const int64_t wrong =
      std::min(exact.result.mismatched, compare(declared, expected, mask, tolerance).result.mismatched);
  if (!exact.worst || static_cast<double>(wrong) <= kMostExactTies * static_cast<double>(compared)) return {};
  return HiddenMismatch{*exact.worst,
                        fmt::format("{} of {} differ in float64 too, where there are no near ties", wrong, compared)};
}

}  // namespace tilescope::profiler
