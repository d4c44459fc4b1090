#include <algorithm>

#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

void sink_in(ir::Block& block) {
  // The conversions that nothing has needed yet, and the shaping ops on their results.
  std::vector<std::list<ir::Op>::iterator> waiting;
  const auto is_waiting = [&](ir::Value value) {
    return std::ranges::any_of(waiting, [&](const auto& op) { return std::ranges::count(op->results, value) > 0; });
  };
  for (auto next = block.ops.begin(); next != block.ops.end();) {
    const auto op = next++;
    for (ir::Block& region : op->regions) sink_in(region);
    const bool needs_one = std::ranges::any_of(op->operands, is_waiting);
    if (op->opcode == ir::Opcode::Convert || (needs_one && class_of(op->opcode) == ir::OpClass::Shaping)) {
      waiting.push_back(op);
    } else if (needs_one || !op->regions.empty()) {
      waiting.clear();
    } else if (op->opcode == ir::Opcode::Load) {
      for (const auto& sunk : waiting) block.ops.splice(next, block.ops, sunk);
    }
  }
}

}  // namespace

void sink_conversions(ir::Kernel& kernel) { sink_in(kernel.body); }

}  // namespace tilescope::passes
