#pragma once

#include "compiler/passes/lower.h"

namespace tilescope::passes {

/// A reduction, scan, atomic or volatile load exchanges values between warps through one array for each of its results,
/// indexed by the bits of the tile that tell those values apart.
struct Exchange {
  layout::Bits index_bits = 0;
  std::vector<int64_t> array_offsets;  ///< In bytes from the op's shared_offset.
  int64_t bytes = 0;                   ///< 0 if the op has nothing to exchange.
};

Exchange plan_exchange(const LoweredKernel& lowered, const ir::Op& op);

/// The low bits of `axis` that lie in registers: each thread holds those elements side by side.
layout::Bits run_in_registers(const layout::Layout& held, layout::Bits axis);

/// How many elements one instruction of a global access moves, once its layout is known.
int vector_length(const LoweredKernel& lowered, const ir::Op& access);

}  // namespace tilescope::passes
