#include "compiler/frontend/triton/arithmetic.h"

#include <fmt/core.h>

#include "compiler/frontend/triton/shapes.h"

namespace tilescope::triton {
namespace {

using ir::Opcode;

bool is_pointer(Emitter& e, const Operand& operand) {
  const auto* value = std::get_if<ir::Value>(&operand);
  return value != nullptr && e.type(*value).pointer;
}

bool works_on_bool(Opcode opcode) {
  return opcode == Opcode::And || opcode == Opcode::Or || opcode == Opcode::Xor || opcode == Opcode::Eq ||
         opcode == Opcode::Ne;
}

ir::Value promoted(Emitter& e, Opcode opcode, const Operand& a, const Operand& b) {
  const auto [left, right] = promote(e, a, b);
  return elementwise(e, opcode, {left, right});
}

ir::Value pointer_offset(Emitter& e, const Operand& operand) {
  const ir::Value offset = to_tensor(e, operand);
  if (e.type(offset).pointer || is_float(e.dtype(offset))) {
    e.fail("type", fmt::format("a pointer moves by an integer, not by {}; convert the offset with .to(tl.int64)",
                               describe(e.type(offset))));
  }
  return offset;
}

ir::Value advance_pointer(Emitter& e, ir::Value pointer, ir::Value offset) {
  const DType dtype = e.dtype(offset);
  offset = cast(e, offset, bit_width(dtype) < 32 || dtype == DType::I32 ? DType::I32 : DType::I64);
  broadcast_together(e, {&pointer, &offset});
  return e.emit(Opcode::AddPtr, {pointer, offset}, e.type(pointer));
}

void require_integer(Emitter& e, ir::Value value, std::string_view what, std::string_view cure) {
  if (e.type(value).pointer || is_float(e.dtype(value))) {
    e.fail("type", fmt::format("{} integers, not {}; {}", what, describe(e.type(value)), cure));
  }
}

}  // namespace

ir::Value elementwise(Emitter& e, Opcode opcode, std::vector<ir::Value> operands,
                      std::vector<ir::Attribute> attributes) {
  const ir::Type type = e.type(operands.front());
  DType working = is_fp8(type.dtype) ? DType::F32 : type.dtype;
  if (type.dtype == DType::Bool && !works_on_bool(opcode)) working = DType::I32;
  for (ir::Value& operand : operands) operand = cast(e, operand, working);
  const bool compares = ir::is_comparison(opcode);
  ir::Value result =
      e.emit(opcode, std::move(operands), type.with_dtype(compares ? DType::Bool : working), std::move(attributes));
  if (compares || working == type.dtype) return result;
  // One-bit arithmetic wraps like any other: True + True is False.
  if (type.dtype == DType::Bool) result = bitwise(e, Opcode::And, result, WideInt{1});
  return cast(e, result, type.dtype);
}

ir::Value add(Emitter& e, const Operand& a, const Operand& b) {
  if (is_pointer(e, a)) return advance_pointer(e, std::get<ir::Value>(a), pointer_offset(e, b));
  if (is_pointer(e, b)) return advance_pointer(e, std::get<ir::Value>(b), pointer_offset(e, a));
  return promoted(e, Opcode::Add, a, b);
}

ir::Value subtract(Emitter& e, const Operand& a, const Operand& b) {
  if (is_pointer(e, a)) return advance_pointer(e, std::get<ir::Value>(a), negate(e, pointer_offset(e, b)));
  return promoted(e, Opcode::Sub, a, b);
}

ir::Value multiply(Emitter& e, const Operand& a, const Operand& b) { return promoted(e, Opcode::Mul, a, b); }

ir::Value divide(Emitter& e, const Operand& a, const Operand& b) {
  auto [left, right] = promote(e, a, b, Promotion::Division);
  if (!is_float(e.dtype(left))) {
    left = cast(e, left, DType::F32);
    right = cast(e, right, DType::F32);
  }
  if (e.dtype(left) != DType::F32) return elementwise(e, Opcode::Div, {left, right});
  return elementwise(e, Opcode::Div, {left, right}, {{ir::Attr::Approximate, int64_t{1}}});
}

ir::Value floor_divide(Emitter& e, const Operand& a, const Operand& b) {
  const auto [left, right] = promote(e, a, b, Promotion::Division);
  require_integer(e, left, "// takes", "write tl.floor(a / b)");
  return elementwise(e, Opcode::Div, {left, right});
}

ir::Value remainder(Emitter& e, const Operand& a, const Operand& b) {
  const auto [left, right] = promote(e, a, b, Promotion::Division);
  return elementwise(e, Opcode::Rem, {left, right});
}

ir::Value bitwise(Emitter& e, Opcode opcode, const Operand& a, const Operand& b) {
  const auto [left, right] = promote(e, a, b);
  require_integer(e, left, "bitwise operators take", "put comparisons in parentheses, or bitcast to an integer");
  if (opcode != Opcode::Shr) return elementwise(e, opcode, {left, right});
  // The first run-time operand decides whether the sign is shifted in, whatever the promoted dtype.
  const DType result = e.dtype(left);
  const bool is_signed = is_signed_integer(dtype_of(e, std::holds_alternative<ir::Value>(a) ? a : b));
  const DType working = integer_dtype(bit_width(result), is_signed);
  return cast(e, elementwise(e, opcode, {cast(e, left, working), cast(e, right, working)}), result);
}

ir::Value compare(Emitter& e, Opcode opcode, const Operand& a, const Operand& b) {
  const ir::Value left = to_tensor(e, a);
  return promoted(e, opcode, left, to_tensor(e, b));
}

ir::Value extremum(Emitter& e, Opcode opcode, const Operand& a, const Operand& b, bool propagate_nan) {
  const ir::Value first = widen_bf16(e, to_tensor(e, a));
  const auto [left, right] = promote(e, first, widen_bf16(e, to_tensor(e, b)));
  if (!propagate_nan || !is_float(e.dtype(left))) return elementwise(e, opcode, {left, right});
  return elementwise(e, opcode, {left, right}, {{ir::Attr::PropagateNan, int64_t{1}}});
}

ir::Value negate(Emitter& e, ir::Value value) {
  return promoted(e, Opcode::Sub, e.integer({e.dtype(value)}, 0), value);
}

ir::Value invert(Emitter& e, ir::Value value) {
  require_integer(e, value, "~ takes", "compare the value or bitcast it first");
  return elementwise(e, Opcode::Xor, {value, e.integer(e.type(value), -1)});
}

ir::Value where(Emitter& e, ir::Value condition, const Operand& a, const Operand& b) {
  condition = cast(e, condition, DType::Bool);
  const bool pointers = is_pointer(e, a) && is_pointer(e, b);
  auto [left, right] = pointers ? std::pair(std::get<ir::Value>(a), std::get<ir::Value>(b)) : promote(e, a, b);
  if (e.dtype(left) != e.dtype(right)) {
    e.fail("type", fmt::format("tl.where cannot choose between {} and {}; convert one with .to(tl.pointer_type(...))",
                               describe(e.type(left)), describe(e.type(right))));
  }
  broadcast_together(e, {&condition, &left, &right});
  return e.builder().select(condition, left, right);
}

}  // namespace tilescope::triton
