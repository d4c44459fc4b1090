#pragma once

#include "compiler/interpreter/plan.h"

namespace tilescope::interpreter {

/// Computes an op of OpClass::Shaping.
void run_shaping(const Step& step);

}  // namespace tilescope::interpreter
