#pragma once

#include <optional>
#include <string>

#include "profiler/tolerance.h"

namespace tilescope::profiler {

struct HiddenMismatch {
  int64_t worst = 0;
  std::string evidence;  ///< "the whole is off by 0.8%, 4 times what rounding explains".
};

/// A tolerance must allow for the unluckiest element, so a small mistake in all of them fits inside it. This holds the
/// source's float64 run, which has no such luck, against the reference. `result` is that of the comparison that passed,
/// and `mask` is not empty.
std::optional<HiddenMismatch> find_hidden_mismatch(const Elements& declared, const Elements& wide,
                                                   const Elements& expected, Mask mask, const ToleranceBasis& basis,
                                                   const OutputResult& result, const std::optional<Ties>& ties);

}  // namespace tilescope::profiler
