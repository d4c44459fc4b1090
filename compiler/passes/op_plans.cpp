#include "compiler/passes/op_plans.h"

namespace tilescope::passes {

using layout::Bits;

Bits run_in_registers(const layout::Layout& held, Bits axis) {
  Bits run = 0;
  for (Bits column : layout::unit_columns(axis)) {
    if (!layout::contains(held.registers, column)) break;
    run |= column;
  }
  return run;
}

Exchange plan_exchange(const LoweredKernel& lowered, const ir::Op& op) {
  const layout::Layout& held = lowered.layouts[op.operands[0]];
  const ir::Type& type = lowered.kernel.type(op.operands[0]);
  Exchange exchange{.index_bits = static_cast<Bits>(type.element_count() - 1)};
  if (op.regions.empty()) {
    if (layout::ignored_inputs(held.threads()) == 0) return {};
  } else {
    const Bits axis = layout::axis_mask(type.shape, op.integer(ir::Attr::Axis));
    const Bits across_warps = axis & layout::support(held.warps);
    if (across_warps == 0) return {};
    // A reduction has folded all else along its axis by then; a scan only what lies below the warps' bits.
    const Bits below = layout::bit(std::countr_zero(across_warps)) - 1;
    exchange.index_bits &= ~(op.opcode == ir::Opcode::Reduce ? axis & ~across_warps : axis & below);
  }
  for (ir::Value result : op.results) {
    exchange.array_offsets.push_back(exchange.bytes);
    const int64_t bytes = int64_t{lowered.kernel.type(result).element_bytes()} << std::popcount(exchange.index_bits);
    exchange.bytes += std::max<int64_t>(bytes, 16);
  }
  return exchange;
}

int vector_length(const LoweredKernel& lowered, const ir::Op& access) {
  if (!access.has(ir::Attr::Axis)) return 1;
  const ir::Value pointer = *pointer_of(access);
  const Bits axis = layout::axis_mask(lowered.kernel.type(pointer).shape, access.integer(ir::Attr::Axis));
  const int held = 1 << std::popcount(run_in_registers(lowered.layouts[pointer], axis));
  return std::min<int>(held, access.integer(ir::Attr::Vector));
}

}  // namespace tilescope::passes
