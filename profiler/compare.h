#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/run_comparison.h"
#include "core/run_result.h"
#include "core/tensor.h"

namespace tilescope::profiler {

/// One side of a comparison. It refers to its tensor, which must outlive it.
struct Elements {
  const TensorSet* memory = nullptr;
  const Tensor* tensor = nullptr;
  /// If set, gives the values in place of `memory`, which holds them rounded. Called from several threads.
  std::function<void(int64_t first, std::span<double> values)> unrounded;

  DType dtype() const { return tensor->spec.dtype; }
  double at(int64_t index) const;
};

/// 1 for each element that takes part, in row-major order. Empty stands for all of them.
using Mask = std::vector<uint8_t>;

/// By index, what some elements are allowed beyond their tolerance, as a near tie decides them.
using Slack = std::map<int64_t, double>;

/// The magnitudes of the finite, non-zero elements, to within a factor of two. Zeros if there are none.
struct Scale {
  double lower_quartile = 0;  ///< Of those below the plateaus.
  double rms = 0;
  double peak = 0;
  /// Where the plateaus start, or 0. A plateau's elements have one size, far above all the rest, as a mask's -1e9 has.
  double plateau = 0;
  bool fits_output = false;  ///< Every element is exact in the output's dtype, so they were probably rounded to it.
};
Scale survey(const Elements& elements, const Mask& mask, DType output);

/// How far one result lies from a more exact one, beyond what rounding it to its dtype explains.
struct Gap {
  int64_t samples = 0;
  double absolute = 0;  ///< The largest among elements below the pivot.
  double relative = 0;  ///< The largest among the others.
  double squares = 0;   ///< Of each element's distance, less the noise, over its magnitude or the typical one.
  double largest = 0;   ///< Of those.
  int64_t worst = 0;    ///< Its element.

  /// The typical distance, as a share of the elements' size.
  double share() const;
};

struct Yardsticks {
  double pivot = 0;
  double typical = 0;
  double noise = 0;  ///< A distance that the rounding of the inputs would explain as well.
};
Gap measure_gap(const Elements& rounded, const Elements& exact, const Mask& mask, const Yardsticks& yardsticks);

/// Two results of one source, in which every near tie fell to one side, and to the other.
struct Ties {
  Elements up;
  Elements down;
};
/// Takes the elements that a near tie decides out of `mask`, which must not be empty.
void drop_ties(const Ties& ties, Mask& mask);

/// Likewise those that a float64 run has just as the reference would be stored. Such a one is a constant, already
/// rounded in the source, and tells nothing of the logic.
void drop_settled(const Elements& wide, const Elements& expected, Mask& mask);
/// Likewise those of this magnitude or more.
void drop_from(double magnitude, const Elements& elements, Mask& mask);

struct Comparison {
  OutputResult result;
  int64_t non_finite = 0;  ///< NaN or infinite where the reference is finite.
  std::optional<int64_t> first_non_finite;
  std::optional<int64_t> worst;  ///< Of the other mismatches, the one furthest outside its tolerance.
  int64_t both_nan = 0;
  int64_t first_both_nan = 0;
  Slack slack;  ///< Of the first thousands of elements that needed it.
};

/// A NaN in the reference wants a NaN, and an infinity the same infinity. Integers are compared in all their bits.
/// An element may be further off by as much as `ties` differ in it.
Comparison compare(const Elements& actual, const Elements& expected, const Mask& mask, const Tolerance& tolerance,
                   const std::optional<Ties>& ties = {});

/// How two results of one launch differ. Neither is the truth, so the tolerance goes by the larger magnitude.
OutputDifference difference(const Elements& first, const Elements& second, const Mask& mask,
                            const Tolerance& tolerance);

/// Whether a tensor has the same bits in two sets, where it may be laid out differently.
bool same_bits(const Elements& first, const Elements& second);

}  // namespace tilescope::profiler
