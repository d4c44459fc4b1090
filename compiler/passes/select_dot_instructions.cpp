#include <cmath>

#include "compiler/ir/builder.h"
#include "compiler/layout/dot_layout.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Opcode;
using ir::Value;

/// Whether a second set of sums fits in a thread's registers.
bool has_room_for_separate_sums(const ir::Type& sums, int warps) {
  constexpr int64_t kMostSums = 64;
  return sums.element_count() <= kMostSums * warps * layout::kWarpSize;
}

/// wgmma took fp8 some versions before mma.sync did.
bool can_multiply_fp8(const ir::Op& dot, const ir::Type& sums, const InstructionSet& instructions, int wgmma_warps) {
  return instructions.fp8_mma ||
         (layout::suits_warpgroups(sums.shape, wgmma_warps) &&
          (dot.text(Attr::Precision) != "ieee" || has_room_for_separate_sums(sums, wgmma_warps)));
}

/// The dtype in which tensor cores can take the operand `a` of this dot, if they can.
std::optional<DType> mma_operand_dtype(const ir::Kernel& kernel, const ir::Op& dot, bool with_fp8) {
  const ir::Type& a = kernel.type(dot.operands[0]);
  const ir::Type& c = kernel.type(dot.result());
  const auto deep_enough = [&](DType dtype) { return a.shape.back() >= layout::mma_depth(byte_size(dtype)); };
  if (c.shape[c.rank() - 2] < layout::kMmaRows || c.shape.back() < layout::kMmaColumns) return std::nullopt;

  DType dtype = a.dtype;
  if (!is_float(dtype) && dtype != kernel.type(dot.operands[1]).dtype) return std::nullopt;
  if (is_fp8(dtype) && (!with_fp8 || !deep_enough(dtype))) dtype = DType::F16;
  const bool exists = dtype == DType::F32 ? dot.text(Attr::Precision) == "tf32"
                                          : bit_width(dtype) == 8 || (is_float(dtype) && bit_width(dtype) == 16);
  const bool accumulates = bit_width(c.dtype) <= 32 && is_float(c.dtype) == is_float(dtype);
  return exists && accumulates && deep_enough(dtype) ? std::optional(dtype) : std::nullopt;
}

DType accumulator_dtype(DType result, std::optional<DType> mma_operand) {
  if (bit_width(result) == 64 || (result == DType::F16 && mma_operand == DType::F16)) return result;
  return is_float(result) ? DType::F32 : DType::I32;
}

/// Rounds to 10 bits of mantissa. What would overflow, and NaN, is left to the tensor core to truncate.
Value round_to_tf32(ir::Builder& build, Value x) {
  const ir::Type type = build.type(x);
  const ir::Type bits = type.with_dtype(DType::U32);
  const Value raised = build.binary(Opcode::Add, build.emit(Opcode::Bitcast, {x}, bits), build.constant(bits, 0x1000));
  const Value cut = build.binary(Opcode::And, raised, build.constant(bits, ~0x1FFF));
  const Value size = build.emit(Opcode::Abs, {x}, type);
  const Value fits = build.binary(Opcode::Lt, size, build.float_constant(type, 0x1.ffcp127));
  return build.select(fits, build.emit(Opcode::Bitcast, {cut}, type), x);
}

/// Narrow values that add up to `x`, the largest first.
std::vector<Value> narrow_parts(ir::Builder& build, Value x, bool tf32, int count) {
  std::vector<Value> parts;
  for (int i = 0; i < count; ++i) {
    if (i > 0) x = build.binary(Opcode::Sub, x, build.cast(parts.back(), DType::F32));
    parts.push_back(!tf32 ? build.cast(x, DType::BF16) : i == 0 ? round_to_tf32(build, x) : x);
  }
  return parts;
}

std::string tensor_core_instruction(const ir::Type& sums, int wgmma_warps) {
  return bit_width(sums.dtype) == 32 && layout::suits_warpgroups(sums.shape, wgmma_warps) ? "wgmma" : "mma";
}

/// wgmma keeps only 13 bits of an fp8 dot's sum, so where that is not wanted the accumulator is added afterwards.
void keep_accumulator_out(ir::Builder& build, ir::Op& dot, int warps) {
  const ir::Type type = build.type(dot.result());
  if (!has_room_for_separate_sums(type, warps)) return dot.set(Attr::Via, "mma");
  const Value product =
      build.emit(Opcode::Dot, {dot.operands[0], dot.operands[1], build.constant(type, 0)}, type, dot.attributes);
  dot = {.opcode = Opcode::Add, .operands = {product, dot.operands[2]}, .results = dot.results, .loc = dot.loc};
}

/// Rewrites a dot of precision tf32x3, bf16x3 or bf16x6 as that many on tensor cores, the smallest terms first.
bool split_dot(ir::Builder& build, ir::Op& dot, int wgmma_warps) {
  const std::string_view mode = dot.text(Attr::Precision);
  const ir::Type type = build.type(dot.result());
  const bool tf32 = mode == "tf32x3";
  if ((!tf32 && !mode.starts_with("bf16x")) || type.dtype != DType::F32 ||
      type.shape[type.rank() - 2] < layout::kMmaRows || type.shape.back() < layout::kMmaColumns ||
      build.type(dot.operands[0]).shape.back() < layout::mma_depth(tf32 ? 4 : 2)) {
    return false;
  }
  const int count = mode == "bf16x6" ? 3 : 2;
  const std::vector<Value> a = narrow_parts(build, dot.operands[0], tf32, count);
  const std::vector<Value> b = narrow_parts(build, dot.operands[1], tf32, count);
  std::vector<ir::Attribute> attributes{{Attr::Via, tensor_core_instruction(type, wgmma_warps)}};
  if (tf32) attributes.push_back({Attr::Precision, "tf32"});
  const Value zero = build.constant(type, 0);
  Value sum = zero;
  for (int order = count - 1; order > 0; --order) {
    for (int i = 0; i <= order; ++i) sum = build.emit(Opcode::Dot, {a[i], b[order - i], sum}, type, attributes);
  }
  // An infinite operand spoils the corrections, and needs none.
  const Value size = build.emit(Opcode::Abs, {sum}, type);
  sum = build.select(build.binary(Opcode::Lt, size, build.float_constant(type, INFINITY)), sum, zero);
  // Tensor cores truncate as they add, so the accumulator is kept out of them.
  dot.operands = {build.emit(Opcode::Dot, {a[0], b[0], sum}, type, attributes), dot.operands[2]};
  dot.opcode = Opcode::Add;
  dot.attributes.clear();
  return true;
}

void select_in(ir::Kernel& kernel, ir::Block& block, const InstructionSet& instructions, int wgmma_warps) {
  for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
    for (ir::Block& region : op->regions) select_in(kernel, region, instructions, wgmma_warps);
    if (op->opcode != Opcode::Dot) continue;
    ir::Builder build(kernel, block, op, op->loc);
    if (split_dot(build, *op, wgmma_warps)) continue;

    const ir::Type result = kernel.type(op->result());
    const std::optional<DType> mma =
        mma_operand_dtype(kernel, *op, can_multiply_fp8(*op, result, instructions, wgmma_warps));
    const DType accumulator = accumulator_dtype(result.dtype, mma);
    op->set(Attr::Via, mma ? tensor_core_instruction(result.with_dtype(accumulator), wgmma_warps) : "fma");
    if (mma != kernel.type(op->operands[0]).dtype) {
      for (size_t i : {0, 1}) op->operands[i] = build.cast(op->operands[i], mma.value_or(accumulator));
    }
    if (accumulator == result.dtype) {
      const bool is_coarse = op->text(Attr::Via) == "wgmma" && is_fp8(*mma);
      if (is_coarse && op->text(Attr::Precision) == "ieee") keep_accumulator_out(build, *op, wgmma_warps);
      continue;
    }

    ir::Op& wide = build.insert(*op);
    ir::Builder before(kernel, block, std::prev(op), op->loc);
    wide.operands[2] = before.cast(wide.operands[2], accumulator);
    const Value sum = kernel.add_value(result.with_dtype(accumulator));
    wide.results = {sum};
    *op = {.opcode = Opcode::Cast, .operands = {sum}, .results = op->results, .loc = op->loc};
  }
}

}  // namespace

void select_dot_instructions(ir::Kernel& kernel, const InstructionSet& instructions, int wgmma_warps) {
  select_in(kernel, kernel.body, instructions, wgmma_warps);
}

}  // namespace tilescope::passes
