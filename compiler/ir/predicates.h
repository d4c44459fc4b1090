#pragma once

#include "compiler/ir/kernel.h"

namespace tilescope::ir {

/// A pointer to floats holds none.
inline bool holds_floats(const Type& type) { return !type.pointer && is_float(type.dtype); }

inline bool is_atomic(const Op& op) { return op.opcode == Opcode::Atomic || op.opcode == Opcode::AtomicCas; }

}  // namespace tilescope::ir
