#include <algorithm>

#include "compiler/ir/predicates.h"
#include "compiler/layout/shared_access.h"
#include "compiler/passes/axis_analysis.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;

/// Only additions of floats come in vectors: of one word, and from sm_90 on of four.
int64_t longest_atomic(const ir::Op& op, DType dtype, const InstructionSet& instructions) {
  if (op.text(Attr::Kind) != "add" || !is_float(dtype) || is_fp8(dtype) || dtype == DType::F64) return 1;
  return (instructions.vector_atomics ? layout::kWidestAccessBytes : layout::kWordBytes) / byte_size(dtype);
}

void mark_access(ir::Op& op, ir::Value pointer, const ValueTable<ValueFacts>& facts, bool promised, int64_t longest) {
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
  op.set(Attr::Axis, static_cast<int64_t>(axis));
  op.set(Attr::Vector, std::clamp<int64_t>(vector, 1, longest));
  // max_contiguous is often promised of indices that wrap at a ragged edge, so it is trusted for one vector only.
  if (!promised) op.set(Attr::Contiguous, along.contiguity);
}

/// Such as a mask that compares consecutive indices with a multiple of 16. One element then stands for its whole run.
void mark_constant_runs(ir::Op& op, const ValueTable<ValueFacts>& facts) {
  if (class_of(op.opcode) != ir::OpClass::Elementwise || op.operands.size() != 2) return;
  std::vector<int64_t> runs;
  bool is_news = false;
  for (const AxisFacts& along : facts[op.result()].axes) {
    const auto inherited = [&](size_t operand) { return facts[op.operands[operand]].axes[runs.size()].constancy; };
    is_news |= along.constancy > std::min(inherited(0), inherited(1));
    runs.push_back(along.constancy);
  }
  if (is_news) op.set(Attr::Constant, std::move(runs));
}

}  // namespace

void choose_vector_widths(ir::Kernel& kernel, const InstructionSet& instructions) {
  const ValueTable<ValueFacts> facts = analyze_axes(kernel);
  Substitution unhinted;
  bool promised = false;
  ir::walk(kernel.body, [&](const ir::Op& op) { promised |= op.has(Attr::Contiguous); });
  ir::walk(kernel.body, [&](ir::Op& op) {
    if (const std::optional<ir::Value> pointer = pointer_of(op)) {
      mark_access(
          op, *pointer, facts, promised,
          is_atomic(op) ? longest_atomic(op, kernel.type(*pointer).dtype, instructions) : layout::kWidestAccessBytes);
    }
    if (!promised) mark_constant_runs(op, facts);
    unhinted.apply(op);
    if (op.opcode == ir::Opcode::Hint) unhinted.set(op.result(), op.operands[0]);
  });
}

}  // namespace tilescope::passes
