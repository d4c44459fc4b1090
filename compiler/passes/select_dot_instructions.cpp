#include "compiler/ir/builder.h"
#include "compiler/layout/dot_layout.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Opcode;
using ir::Value;

/// The dtype in which tensor cores can take the operand `a` of this dot, if they can.
std::optional<DType> mma_operand_dtype(const ir::Kernel& kernel, const ir::Op& dot, const Target& target) {
  const ir::Type& a = kernel.type(dot.operands[0]);
  const ir::Type& c = kernel.type(dot.result());
  const auto deep_enough = [&](DType dtype) { return a.shape.back() >= layout::mma_depth(byte_size(dtype)); };
  if (c.shape[c.rank() - 2] < layout::kMmaRows || c.shape.back() < layout::kMmaColumns) return std::nullopt;

  DType dtype = a.dtype;
  if (is_fp8(dtype) && (!target.has_fp8() || !deep_enough(dtype))) dtype = DType::F16;
  const bool exists = dtype == DType::F32 ? dot.text(Attr::Precision) == "tf32"
                                          : bit_width(dtype) == 8 || (is_float(dtype) && bit_width(dtype) == 16);
  const bool accumulates = bit_width(c.dtype) <= 32 && is_float(c.dtype) == is_float(dtype);
  return exists && accumulates && deep_enough(dtype) ? std::optional(dtype) : std::nullopt;
}

DType accumulator_dtype(DType result, std::optional<DType> mma_operand) {
  if (bit_width(result) == 64 || (result == DType::F16 && mma_operand == DType::F16)) return result;
  return is_float(result) ? DType::F32 : DType::I32;
}

void select_in(ir::Kernel& kernel, ir::Block& block, const Target& target) {
  for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
    for (ir::Block& region : op->regions) select_in(kernel, region, target);
    if (op->opcode != Opcode::Dot) continue;

    const std::optional<DType> mma = mma_operand_dtype(kernel, *op, target);
    const ir::Type result = kernel.type(op->result());
    const DType accumulator = accumulator_dtype(result.dtype, mma);
    op->set(Attr::Via, mma ? "mma" : "fma");
    ir::Builder build(kernel, block, op, op->loc);
    if (mma != kernel.type(op->operands[0]).dtype) {
      for (size_t i : {0, 1}) op->operands[i] = build.cast(op->operands[i], mma.value_or(accumulator));
    }
    if (accumulator == result.dtype) continue;

    ir::Op& wide = build.insert(*op);
    ir::Builder before(kernel, block, std::prev(op), op->loc);
    wide.operands[2] = before.cast(wide.operands[2], accumulator);
    const Value sum = kernel.add_value(result.with_dtype(accumulator));
    wide.results = {sum};
    *op = {.opcode = Opcode::Cast, .operands = {sum}, .results = op->results, .loc = op->loc};
  }
}

}  // namespace

void select_dot_instructions(ir::Kernel& kernel, const Target& target) { select_in(kernel, kernel.body, target); }

}  // namespace tilescope::passes
