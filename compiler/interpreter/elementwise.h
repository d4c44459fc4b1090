#pragma once

#include "compiler/interpreter/plan.h"

namespace tilescope::interpreter {

/// Computes an op of OpClass::Elementwise, and adds its own part to the result's numerics.
/// Tells whether an integer wrapped.
bool run_elementwise(const Step& step);

/// The new value of an element after an atomic of this `kind`, before it is fitted to `dtype`.
using AtomicUpdate = Word (*)(Word old, Word operand);
AtomicUpdate atomic_update(std::string_view kind, DType dtype);

}  // namespace tilescope::interpreter
