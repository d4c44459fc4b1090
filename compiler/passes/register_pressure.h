#pragma once

#include "compiler/passes/lower.h"

namespace tilescope::passes {

constexpr int64_t kRegistersOfThread = 255;

/// The most registers that a thread can have with these options.
int64_t register_budget(const CompileOptions& options);

/// About the most registers that a thread's floats take at once. Indices and addresses are not counted, nor what can
/// be read from shared memory as it is needed.
int64_t estimate_registers(const LoweredKernel& lowered);

}  // namespace tilescope::passes
