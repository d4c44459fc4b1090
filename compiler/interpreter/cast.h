#pragma once

#include "compiler/interpreter/plan.h"

namespace tilescope::interpreter {

/// Tells whether an integer wrapped.
bool run_cast(const Step& step);
/// Between numbers, between pointers, or from an integer to a pointer.
void run_bitcast(const Step& step);

/// Truncates, and saturates at 32 bits or, for a 64-bit dtype, at 64. A NaN gives 0. The result is not yet wrapped.
Word float_to_integer(double value, DType dtype);

}  // namespace tilescope::interpreter
