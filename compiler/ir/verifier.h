#pragma once

#include "compiler/ir/kernel.h"

namespace tilescope::ir {

/// Throws an InternalError, located at the op, unless every value is defined once before its uses and every op keeps
/// its contract in opcode.h. Lowered ops are checked for the first only, and any op may carry extra attributes.
void verify(const Kernel& kernel);

}  // namespace tilescope::ir
