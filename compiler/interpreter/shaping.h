#pragma once

#include "compiler/interpreter/plan.h"

namespace tilescope::interpreter {

/// Computes an op of OpClass::Shaping.
void run_shaping(const Step& step);

/// The element of a gather's tile that goes to element `i` of its result. Indices wrap round the axis.
size_t gathered_element(const Step& step, size_t i);

}  // namespace tilescope::interpreter
