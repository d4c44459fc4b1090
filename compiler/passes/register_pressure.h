#pragma once

#include "compiler/passes/lower.h"

namespace tilescope::passes {

constexpr int64_t kRegistersOfThread = 255;
constexpr int64_t kRegistersOfBlock = 65536;

/// About the most registers that a thread's floats take at once. Indices and addresses are not counted, nor what can
/// be read from shared memory as it is needed.
int64_t estimate_registers(const LoweredKernel& lowered);

}  // namespace tilescope::passes
