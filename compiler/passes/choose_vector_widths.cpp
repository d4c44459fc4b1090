#include <algorithm>

#include "compiler/layout/shared_access.h"
#include "compiler/passes/axis_analysis.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;

void mark_access(ir::Op& op, ir::Value pointer, const ValueTable<ValueFacts>& facts, bool promised) {
  const ValueFacts& address = facts[pointer];
  size_t axis = 0;
  for (size_t other = 1; other < address.axes.size(); ++other) {
    if (address.axes[other].contiguity >= address.axes[axis].contiguity) axis = other;
  }
  const AxisFacts& along = address.axes[axis];
  if (along.contiguity == 1) return;

  int64_t vector =
      std::min(along.contiguity, std::min<int64_t>(along.divisibility, layout::kWidestAccessBytes) / address.unit);
  if (const std::optional<ir::Value> mask = mask_of(op)) vector = std::min(vector, facts[*mask].axes[axis].constancy);
  if (op.opcode == ir::Opcode::Atomic || op.opcode == ir::Opcode::AtomicCas) vector = 1;
  op.set(Attr::Axis, static_cast<int64_t>(axis));
  op.set(Attr::Vector, std::max<int64_t>(vector, 1));
  // max_contiguous is often promised of indices that wrap at a ragged edge, so it is trusted for one vector only.
  if (!promised) op.set(Attr::Contiguous, along.contiguity);
}

}  // namespace

void choose_vector_widths(ir::Kernel& kernel) {
  const ValueTable<ValueFacts> facts = analyze_axes(kernel);
  Substitution unhinted;
  bool promised = false;
  ir::walk(kernel.body, [&](const ir::Op& op) { promised |= op.has(Attr::Contiguous); });
  ir::walk(kernel.body, [&](ir::Op& op) {
    if (const std::optional<ir::Value> pointer = pointer_of(op)) mark_access(op, *pointer, facts, promised);
    unhinted.apply(op);
    if (op.opcode == ir::Opcode::Hint) unhinted.set(op.result(), op.operands[0]);
  });
}

}  // namespace tilescope::passes
