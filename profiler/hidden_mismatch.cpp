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

std::optional<HiddenMismatch> behind_ties(const Elements& declared, const Elements& wide, const Elements& expected,
                                          const Mask& mask, const Tolerance& tolerance) {
  const Comparison exact = compare(wide, expected, mask, tolerance);
  const int64_t wrong = std::min(exact.result.mismatched, compare(declared, expected, mask, tolerance).result.mismatched);
  if (!exact.worst || static_cast<double>(wrong) <= kMostExactTies * static_cast<double>(exact.result.compared)) return {};
  return HiddenMismatch{*exact.worst, fmt::format("{} of {} differ in float64 too, where there are no near ties", wrong,
                                                  exact.result.compared)};
}

std::optional<HiddenMismatch> behind_rounding(const Elements& declared, const Elements& wide, const Elements& expected,
                                              const Mask& mask, const ToleranceBasis& basis) {
  const Tolerance noise{.atol = std::max(yardsticks_of(basis).noise, kLeastShare * basis.scale.lower_quartile)};
  const Comparison logic = compare(wide, expected, mask, noise);
  const double share = logic.result.relative_error;
  if (!logic.worst || logic.result.compared < kFewestElements || share < kLeastShare) return {};
  const double rounding = compare(declared, wide, mask, noise).result.relative_error;
  if (rounding == 0 || share <= kLeastGain * rounding) return {};
  return HiddenMismatch{*logic.worst, fmt::format("the whole is off by {:.2g}%, {:.2g} times what rounding explains",
                                                  100 * share, share / rounding)};
}

}  // namespace

std::optional<HiddenMismatch> find_hidden_mismatch(const Elements& declared, const Elements& wide,
                                                   const Elements& expected, Mask mask, const ToleranceBasis& basis,
                                                   const OutputResult& result, const std::optional<Ties>& ties) {
  // A reference in the output's own precision has errors of its own, of a size that is not known.
  const bool is_rounded = is_float(basis.output) && (basis.scale.fits_output || bit_width(basis.reference) < 32);
  if (basis.rtol || basis.atol || is_rounded) return {};
  if (result.near_ties > 0 && basis.reference_is_computed) {
    if (auto hidden = behind_ties(declared, wide, expected, mask, result.tolerance)) return hidden;
  }
  if (!is_float(basis.output) || result.tolerance.rtol < kLeastShare) return {};
  if (ties) drop_ties(*ties, mask);
  return behind_rounding(declared, wide, expected, mask, basis);
}

}  // namespace tilescope::profiler
