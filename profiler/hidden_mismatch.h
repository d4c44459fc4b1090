#pragma once

#include <optional>
#include <string>

#include "profiler/tolerance.h"

namespace tilescope::profiler {

struct HiddenMismatch {
  int64_t worst = 0;
  std::string evidence;  ///< "the whole is off by 0.8%, 4 times what rounding explains".
};

/// The source as declared and in float64, the reference, and the elements that all three have, which is not empty.
struct ThreeResults {
  Elements declared;
  Elements wide;
  Elements expected;
  Mask mask;
};

// A tolerance must allow for the unluckiest element, so a small mistake in all of them fits inside it. These hold the
// float64 run, which needs no luck, against the reference. `result` is that of the comparison that passed.

std::optional<HiddenMismatch> find_behind_rounding(const ThreeResults& results, const ToleranceBasis& basis,
                                                   const OutputResult& result, const std::optional<Ties>& ties);
std::optional<HiddenMismatch> find_behind_ties(const ThreeResults& results, const Tolerance& tolerance);

}  // namespace tilescope::profiler
