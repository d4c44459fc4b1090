#include <algorithm>
#include <unordered_set>

#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

void hoist_from(ir::Block& body, ir::Block& outside, OpIterator loop) {
  std::unordered_set<ir::Value> varying(body.arguments.begin(), body.arguments.end());
  for (auto op = body.ops.begin(); op != body.ops.end();) {
    const auto next = std::next(op);
    const bool movable = is_pure(op->opcode) && op->regions.empty();
    if (movable && std::ranges::none_of(op->operands, [&](ir::Value operand) { return varying.contains(operand); })) {
      outside.ops.splice(loop, body.ops, op);
    } else {
      varying.insert(op->results.begin(), op->results.end());
    }
    op = next;
  }
}

void hoist_in(ir::Block& block) {
  for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
    for (ir::Block& region : op->regions) {
      hoist_in(region);
      if (op->opcode == ir::Opcode::For || op->opcode == ir::Opcode::While) hoist_from(region, block, op);
    }
  }
}

}  // namespace

void hoist_invariants(ir::Kernel& kernel) { hoist_in(kernel.body); }

}  // namespace tilescope::passes
