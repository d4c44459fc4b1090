#include "compiler/frontend/triton/promotion.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "compiler/frontend/triton/shapes.h"
#include "core/roundoff.h"

namespace tilescope::triton {
namespace {

int kind_of(DType dtype) { return is_float(dtype) ? 2 : static_cast<int>(dtype != DType::Bool); }
bool is_number(const Operand& operand) { return !std::holds_alternative<ir::Value>(operand); }

DType dtype_of_integer(Emitter& e, WideInt value) {
  for (DType dtype : {DType::I32, DType::U32, DType::I64, DType::U64}) {
    if (value >= lowest_of(dtype) && value <= highest_of(dtype)) return dtype;
  }
  e.fail("type", fmt::format("the integer {} does not fit in 64 bits; write it as a float", value));
}

DType dtype_of_float(double value) {
  const double size = std::abs(value);
  const bool normal = size >= std::numeric_limits<float>::min() && size <= std::numeric_limits<float>::max();
  return normal || size == 0 || !std::isfinite(size) ? DType::F32 : DType::F64;
}

ir::Value float_literal(Emitter& e, double value, DType dtype) {
  if (!is_float(dtype)) {
    if (value != std::trunc(value) || std::abs(value) >= 0x1p63) {
      e.fail("type",
             fmt::format("{} is not a value of {}; use an integer or a float dtype", value, triton_name(dtype)));
    }
    return e.integer({dtype}, dtype == DType::Bool ? value != 0 : static_cast<int64_t>(value));
  }
  // Triton makes every zero positive, and narrows through f32.
  if (value == 0) value = 0;
  return e.floating({dtype}, dtype == DType::F64 ? value : rounded_to(DType::F32, value));
}

DType common_dtype(Emitter& e, DType a, DType b, Promotion promotion) {
  const auto either = [&](DType dtype) { return a == dtype || b == dtype; };
  if (either(DType::F64)) return DType::F64;
  if (either(DType::F32)) return DType::F32;
  if (either(DType::F16)) return DType::F16;
  if (either(DType::BF16)) return a == b ? DType::BF16 : DType::F32;
  if (is_fp8(a) && is_fp8(b)) return a == b ? a : DType::F16;
  if (is_float(a) || is_float(b)) {
    e.fail("type", fmt::format("{} and {} have no common dtype; convert one with .to(tl.float32)", triton_name(a),
                               triton_name(b)));
  }
  if (promotion == Promotion::Division && is_unsigned(a) != is_unsigned(b)) {
    e.fail("type", fmt::format("/, // and % cannot mix {} and {}, which differ in signedness; convert one with .to()",
                               triton_name(a), triton_name(b)));
  }
  return promote_integers(a, b);
}

DType computation_dtype(Emitter& e, const Operand& a, const Operand& b, Promotion promotion) {
  DType left = dtype_of(e, a);
  DType right = dtype_of(e, b);
  if (is_number(a) && !is_number(b) && kind_of(left) <= kind_of(right)) left = right;
  if (is_number(b) && !is_number(a) && kind_of(right) <= kind_of(left)) right = left;
  const DType dtype = common_dtype(e, left, right, promotion);
  const bool has_half = left == DType::F16 || right == DType::F16 || dtype == DType::BF16;
  return promotion == Promotion::Division && has_half && dtype != DType::F64 ? DType::F32 : dtype;
}

void check_operand(Emitter& e, const Operand& operand, DType dtype) {
  if (is_fp8(dtype) && is_number(operand) && operand != Operand(0.0) && operand != Operand(WideInt{0})) {
    e.fail("type",
           fmt::format("the only {} literal is zero; convert the tile with .to(tl.float32)", triton_name(dtype)));
  }
  const auto* integer = std::get_if<WideInt>(&operand);
  if (integer != nullptr && !is_float(dtype) && (*integer < lowest_of(dtype) || *integer > highest_of(dtype))) {
    e.fail("type", fmt::format("{} is out of range for {}; convert the other operand to a dtype that holds it",
                               *integer, triton_name(dtype)));
  }
}

/// Folds the casts of literals, which would otherwise clutter the IR.
std::optional<ir::Value> cast_constant(Emitter& e, ir::Value value, const ir::Type& result) {
  const auto* number = std::get_if<double>(e.constant_of(value));
  if (number != nullptr && is_float(result.dtype)) return e.floating(result, *number);
  const std::optional<int64_t> integer = e.integer_of(value);
  if (!integer) return std::nullopt;
  if (!is_float(result.dtype)) return e.integer(result, result.dtype == DType::Bool ? *integer != 0 : *integer);
  if (*integer == 0 || bit_width(e.dtype(value)) <= 32) return e.floating(result, static_cast<double>(*integer));
  return std::nullopt;
}

ir::Value cast_pointer(Emitter& e, ir::Value value, const ir::Type& result) {
  const ir::Type& from = e.type(value);
  if (!from.pointer && !is_float(from.dtype)) {
    const DType wide = from.dtype == DType::I64 ? DType::I64 : DType::U64;
    // A narrower integer is zero-extended, whatever its sign.
    if (bit_width(from.dtype) < 64) value = cast(e, value, integer_dtype(bit_width(from.dtype), false));
    return e.emit(ir::Opcode::Bitcast, {cast(e, value, wide)}, result);
  }
  if (from.pointer && (result.pointer || result.dtype == DType::I64 || result.dtype == DType::U64)) {
    return e.emit(ir::Opcode::Bitcast, {value}, result);
  }
  if (from.pointer && result.dtype == DType::Bool) return cast(e, cast(e, value, DType::I64), DType::Bool);
  e.fail("type", fmt::format("{} cannot be converted to {}; a pointer converts to another pointer or a 64-bit integer",
                             describe(from), describe(result)));
}

}  // namespace

DType integer_dtype(int bits, bool is_signed) {
  switch (bits) {
    case 1: return DType::Bool;
    case 8: return is_signed ? DType::I8 : DType::U8;
    case 16: return is_signed ? DType::I16 : DType::U16;
    case 32: return is_signed ? DType::I32 : DType::U32;
    default: return is_signed ? DType::I64 : DType::U64;
  }
}

WideInt lowest_of(DType dtype) { return is_signed_integer(dtype) ? -highest_of(dtype) - 1 : 0; }
WideInt highest_of(DType dtype) { return (WideInt{1} << (bit_width(dtype) - (is_signed_integer(dtype) ? 1 : 0))) - 1; }

DType dtype_of(Emitter& e, const Operand& operand) {
  if (const auto* value = std::get_if<ir::Value>(&operand)) return e.dtype(*value);
  if (const auto* integer = std::get_if<WideInt>(&operand)) return dtype_of_integer(e, *integer);
  if (const auto* number = std::get_if<double>(&operand)) return dtype_of_float(*number);
  return DType::Bool;
}

ir::Value to_tensor(Emitter& e, const Operand& operand) {
  return is_number(operand) ? to_dtype(e, operand, dtype_of(e, operand)) : std::get<ir::Value>(operand);
}

ir::Value to_dtype(Emitter& e, const Operand& operand, DType dtype) {
  if (const auto* value = std::get_if<ir::Value>(&operand)) return cast(e, *value, dtype);
  if (const auto* number = std::get_if<double>(&operand)) return float_literal(e, *number, dtype);
  const WideInt integer = std::holds_alternative<bool>(operand) ? std::get<bool>(operand) : std::get<WideInt>(operand);
  if (is_float(dtype)) return float_literal(e, static_cast<double>(integer), dtype);
  return e.integer({dtype}, dtype == DType::Bool ? integer != 0 : static_cast<int64_t>(integer));
}

DType promote_integers(DType a, DType b) {
  if (bit_width(a) != bit_width(b)) return bit_width(a) > bit_width(b) ? a : b;
  return is_unsigned(a) ? a : b;
}

std::pair<ir::Value, ir::Value> promote(Emitter& e, const Operand& a, const Operand& b, Promotion promotion) {
  for (const Operand* operand : {&a, &b}) {
    const auto* value = std::get_if<ir::Value>(operand);
    if (value != nullptr && e.type(*value).pointer) {
      e.fail("type", fmt::format("{} is not a number; read through it with tl.load, or take its address with "
                                 ".to(tl.int64)",
                                 describe(e.type(*value))));
    }
  }
  const DType dtype = computation_dtype(e, a, b, promotion);
  check_operand(e, a, dtype);
  check_operand(e, b, dtype);
  ir::Value left = to_dtype(e, a, dtype);
  ir::Value right = to_dtype(e, b, dtype);
  broadcast_together(e, {&left, &right});
  return {left, right};
}

ir::Value cast(Emitter& e, ir::Value value, const ir::Type& target, Rounding rounding) {
  const ir::Type& from = e.type(value);
  const ir::Type result = target.with_shape(from.shape);
  if (from == result) return value;
  if (from.pointer || result.pointer) return cast_pointer(e, value, result);
  if (rounding == Rounding::TowardZero) {
    return e.emit(ir::Opcode::Cast, {value}, result, {{ir::Attr::TowardZero, int64_t{1}}});
  }
  if (const auto constant = cast_constant(e, value, result)) return *constant;
  if (is_float(from.dtype) != is_float(result.dtype) && (is_fp8(from.dtype) || is_fp8(result.dtype))) {
    e.fail("type", fmt::format("Triton has no conversion from {} to {}; go through .to(tl.float32)",
                               triton_name(from.dtype), triton_name(result.dtype)));
  }
  return e.emit(ir::Opcode::Cast, {value}, result);
}

ir::Value bitcast(Emitter& e, ir::Value value, const ir::Type& target) {
  const ir::Type& from = e.type(value);
  if (from.pointer || target.pointer || from.dtype == target.dtype) return cast(e, value, target);
  if (bit_width(from.dtype) != bit_width(target.dtype)) {
    e.fail("type", fmt::format("a bitcast cannot turn {} into {}; choose a dtype of {} bits", triton_name(from.dtype),
                               triton_name(target.dtype), bit_width(from.dtype)));
  }
  return e.emit(ir::Opcode::Bitcast, {value}, from.with_dtype(target.dtype));
}

ir::Value widen_bf16(Emitter& e, ir::Value value) {
  return e.dtype(value) == DType::BF16 && !e.type(value).pointer ? cast(e, value, DType::F32) : value;
}

}  // namespace tilescope::triton
