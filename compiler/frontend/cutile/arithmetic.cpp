#include "compiler/frontend/cutile/arithmetic.h"

#include <fmt/core.h>

#include <bit>
#include <functional>

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/shapes.h"

namespace tilescope::cutile {
namespace {

using ir::Opcode;
using python::BinaryOperator;
using triton::cast;

constexpr int kIntegers = 1;
constexpr int kFloats = 2;

int category_of(Element element) {
  return element.is_restricted() || is_float(element.dtype) ? kFloats : static_cast<int>(element.dtype != DType::Bool);
}

bool holds(DType dtype, python::Int number) {
  return number >= triton::lowest_of(dtype) && number <= triton::highest_of(dtype);
}

void check_range(Emitter& e, const Value& number, Element element) {
  if (!is_integer(element) || !number.as_integer() || holds(element.dtype, *number.as_integer())) return;
  e.fail("type", fmt::format("{} is out of range for {}; use a dtype that holds it", *number.as_integer(),
                             cutile_name(element)));
}

std::optional<Element> promote_elements(Element a, Element b) {
  if (a == b) return a;
  if (a.is_restricted() || b.is_restricted()) return std::nullopt;
  if (category_of(a) != category_of(b)) return category_of(a) > category_of(b) ? a : b;
  if (bit_width(a.dtype) == bit_width(b.dtype) || is_signed_integer(a.dtype) != is_signed_integer(b.dtype)) {
    return std::nullopt;
  }
  return bit_width(a.dtype) > bit_width(b.dtype) ? a : b;
}

/// An op on `a` and an integer constant.
ir::Value with_constant(Emitter& e, Opcode opcode, ir::Value a, int64_t constant) {
  return e.builder().binary(opcode, a, e.integer(e.type(a), constant));
}

ir::Value round_to_tf32(Emitter& e, ir::Value x, Rounding rounding) {
  constexpr int kDropped = 13;
  ir::Builder build = e.builder();
  ir::Value bits = triton::bitcast(e, x, {DType::U32});
  if (rounding == Rounding::NearestEven) {
    const ir::Value odd = with_constant(e, Opcode::And, with_constant(e, Opcode::Shr, bits, kDropped), 1);
    bits = build.binary(Opcode::Add, bits, with_constant(e, Opcode::Add, odd, (1 << (kDropped - 1)) - 1));
  }
  const ir::Value rounded = triton::bitcast(e, with_constant(e, Opcode::And, bits, -(1 << kDropped)), {DType::F32});
  return build.select(build.binary(Opcode::Ne, x, x), x, rounded);
}

/// 2 to the power of the byte less 127. The lowest is subnormal, and the highest byte is NaN.
ir::Value decode_exponent(Emitter& e, ir::Value byte) {
  const ir::Value wide = cast(e, byte, DType::U32);
  const ir::Value at_an_end = with_constant(e, Opcode::Lt, with_constant(e, Opcode::Add, byte, 1), 2);
  const ir::Value mantissa = with_constant(e, Opcode::Shl, cast(e, at_an_end, DType::U32), 22);
  const ir::Value bits = e.builder().binary(Opcode::Or, with_constant(e, Opcode::Shl, wide, 23), mantissa);
  return triton::bitcast(e, bits, {DType::F32});
}

ir::Value convert_number(Emitter& e, const Value& number, DType dtype) {
  if (is_float(dtype)) return e.floating({dtype}, *number.as_number());
  if (dtype == DType::Bool) return e.integer({dtype}, *number.as_number() != 0 ? 1 : 0);
  if (const auto integer = number.as_integer()) return e.integer({dtype}, static_cast<int64_t>(*integer));
  return cast(e, e.floating({DType::F64}, *number.as_number()), dtype);
}

std::optional<int> shift_of(Emitter& e, ir::Value divisor) {
  const int64_t constant = e.integer_of(divisor).value_or(0);
  if (constant <= 0 || !std::has_single_bit(static_cast<uint64_t>(constant))) return std::nullopt;
  return std::countr_zero(static_cast<uint64_t>(constant));
}

/// Where a division that truncates left a remainder, and the exact quotient is below zero (or else above).
ir::Value is_inexact(Emitter& e, ir::Value rest, ir::Value divisor, bool below_zero) {
  if (e.integer_of(divisor).value_or(0) > 0 || triton::is_unsigned(e.dtype(rest))) {
    return with_constant(e, below_zero ? Opcode::Lt : Opcode::Gt, rest, 0);
  }
  const ir::Value signs =
      e.builder().binary(below_zero ? Opcode::Ne : Opcode::Eq, with_constant(e, Opcode::Lt, rest, 0),
                         with_constant(e, Opcode::Lt, divisor, 0));
  return e.builder().binary(Opcode::And, signs, with_constant(e, Opcode::Ne, rest, 0));
}

ir::Value floor_divide(Emitter& e, ir::Value a, ir::Value b) {
  if (is_float(e.dtype(a))) return compute(e, Opcode::Floor, {compute(e, Opcode::Div, {a, b})});
  if (const auto shift = shift_of(e, b)) return with_constant(e, Opcode::Shr, a, *shift);
  const ir::Value quotient = compute(e, Opcode::Div, {a, b});
  if (triton::is_unsigned(e.dtype(a))) return quotient;
  const ir::Value excess = cast(e, is_inexact(e, compute(e, Opcode::Rem, {a, b}), b, true), e.dtype(a));
  return compute(e, Opcode::Sub, {quotient, excess});
}

ir::Value modulo(Emitter& e, ir::Value a, ir::Value b) {
  if (shift_of(e, b)) return with_constant(e, Opcode::And, a, *e.integer_of(b) - 1);
  const ir::Value rest = compute(e, Opcode::Rem, {a, b});
  if (triton::is_unsigned(e.dtype(a))) return rest;
  ir::Builder build = e.builder();
  const ir::Value differs = is_inexact(e, rest, b, true);
  const ir::Value result = build.select(differs, build.binary(Opcode::Add, rest, b), rest);
  if (!is_float(e.dtype(a))) return result;
  const ir::Value is_negative = with_constant(e, Opcode::Lt, b, 0);
  const ir::Value negative_zero = e.floating(e.type(a), -0.0);
  const ir::Value zero = build.select(is_negative, negative_zero, e.floating(e.type(a), 0));
  return build.select(with_constant(e, Opcode::Eq, rest, 0), zero, result);
}

ir::Value power(Emitter& e, const Value& a, const Value& b) {
  const auto [base, exponent, element] = promote(e, a, b, Domain::Numbers);
  if (!is_float(element.dtype)) e.fail("type", "** takes floats, not integers; convert one with ct.astype");
  if (b.as_number() == 2.0) return compute(e, Opcode::Mul, {base, base});
  return library_call(e, "powf", "pow", {base, exponent});
}

ir::Value emit_operator(Emitter& e, BinaryOperator op, const Value& a, const Value& b) {
  if (op == BinaryOperator::Pow) return power(e, a, b);
  const Domain domain = op >= BinaryOperator::LShift ? Domain::Bits
                        : op == BinaryOperator::Div  ? Domain::Floats
                                                     : Domain::Numbers;
  const Operands pair = promote(e, a, b, domain);
  const auto emit = [&](Opcode opcode) { return compute(e, opcode, {pair.left, pair.right}); };
  switch (op) {
    case BinaryOperator::Add: return emit(Opcode::Add);
    case BinaryOperator::Sub: return emit(Opcode::Sub);
    case BinaryOperator::Mult: return emit(Opcode::Mul);
    case BinaryOperator::Div: return emit(Opcode::Div);
    case BinaryOperator::FloorDiv: return floor_divide(e, pair.left, pair.right);
    case BinaryOperator::Mod: return modulo(e, pair.left, pair.right);
    case BinaryOperator::LShift: return emit(Opcode::Shl);
    case BinaryOperator::RShift: return emit(Opcode::Shr);
    case BinaryOperator::BitAnd: return emit(Opcode::And);
    case BinaryOperator::BitOr: return emit(Opcode::Or);
    default: return emit(Opcode::Xor);
  }
}

/// `a op b` where both are integers known at compile time and one has a dtype, which the result keeps.
std::optional<Value> fold(Emitter& e, const Value& a, const Value& b,
                          const std::function<Value(const Value&, const Value&)>& on_numbers) {
  const Value left = as_constant(e, a);
  const Value right = as_constant(e, b);
  if (!left.is<python::Int>() || !right.is<python::Int>()) return std::nullopt;
  const Element element = common_element(e, a, b, Domain::Numbers);
  try {
    const Value result = on_numbers(left, right);
    if (!result.is<python::Int>() || !holds(element.dtype, result.as<python::Int>())) return std::nullopt;
    return make_tile(e, convert_number(e, result, element.dtype));
  } catch (const InputError&) {
    return std::nullopt;  // Such as a division by zero, which may never run.
  }
}

}  // namespace

Value as_constant(Emitter& e, const Value& value) {
  if (const auto* tuple = value.get_if<python::Tuple>()) {
    e.count_steps(tuple->items.size());
    python::Tuple result{.fields = tuple->fields};
    for (const Value& item : tuple->items) result.items.push_back(as_constant(e, item));
    return result;
  }
  const auto* tile = value.get_if<Tile>();
  if (tile == nullptr || !tile->shape().empty() || !is_integer(tile->element())) return value;
  const std::optional<int64_t> bits = e.integer_of(tile->value);
  if (!bits) return value;
  const DType dtype = tile->element().dtype;
  return dtype == DType::U64 ? Value(static_cast<uint64_t>(*bits)) : Value(wrap_integer(dtype, *bits));
}

Element element_of(Emitter& e, const Value& value) {
  if (const auto* tile = value.get_if<Tile>()) return tile->element();
  if (!value.as_number()) e.fail("type", fmt::format("a tile or a number is needed here, not {}", describe(value)));
  if (value.is<bool>()) return {DType::Bool};
  if (!value.as_integer()) return {DType::F32};
  for (DType dtype : {DType::I32, DType::I64, DType::U64}) {
    if (holds(dtype, *value.as_integer())) return {dtype};
  }
  e.fail("type", fmt::format("the integer {} does not fit in 64 bits; write it as a float", *value.as_integer()));
}

ir::Value convert(Emitter& e, const Value& value, Element target, Rounding rounding) {
  const Element from = element_of(e, value);
  const auto* tile = value.get_if<Tile>();
  if (tile != nullptr && from == target) return tile->value;
  if (target == kExponent) {
    e.fail("unsupported",
           "the embedded compiler does not round to float8_e8m0fnu; bitcast its exponent from uint8, "
           "or use --toolchain cutile");
  }
  ir::Value result = tile != nullptr ? tile->value : convert_number(e, value, target.dtype);
  if (from == kExponent) result = decode_exponent(e, result);
  if (from == kTFloat32) result = round_to_tf32(e, result, Rounding::NearestEven);
  const DType dtype = e.dtype(result);
  if (is_float(dtype) != is_float(target.dtype) && (is_fp8(dtype) || is_fp8(target.dtype))) {
    result = cast(e, result, DType::F32);
  }
  const bool narrows = bit_width(target.dtype) <= bit_width(dtype);
  result = cast(e, result, {target.dtype}, narrows ? rounding : Rounding::NearestEven);
  return target == kTFloat32 && rounding == Rounding::TowardZero ? round_to_tf32(e, result, rounding) : result;
}

ir::Value convert_implicitly(Emitter& e, const Value& value, Element target, std::string_view what) {
  const Element from = element_of(e, value);
  const bool is_flag = value.as_integer() == 0 || value.as_integer() == 1;
  const bool fits =
      value.is<Tile>() ? promote_elements(from, target) == target : is_flag || category_of(from) <= category_of(target);
  if (!fits) {
    e.fail("type", fmt::format("{} is {}, which cuTile does not convert to {} by itself; use ct.astype", what,
                               cutile_name(from), cutile_name(target)));
  }
  check_range(e, value, target);
  return convert(e, value, target);
}

Value materialize(Emitter& e, const Value& value) {
  if (const auto* tuple = value.get_if<python::Tuple>()) {
    e.count_steps(tuple->items.size());
    python::Tuple result{.fields = tuple->fields};
    for (const Value& item : tuple->items) result.items.push_back(cutile::materialize(e, item));
    return result;
  }
  return value.as_number() ? make_tile(e, convert(e, value, element_of(e, value))) : value;
}

Element common_element(Emitter& e, const Value& a, const Value& b, Domain domain) {
  const Element left = element_of(e, a);
  const Element right = element_of(e, b);
  std::optional<Element> common = promote_elements(left, right);
  if (a.is<Tile>() != b.is<Tile>()) {
    const Element typed = a.is<Tile>() ? left : right;
    const Element loose = a.is<Tile>() ? right : left;
    common = category_of(loose) > category_of(typed) ? loose : typed;
    if (domain != Domain::Floats) check_range(e, a.is<Tile>() ? b : a, *common);
  }
  if (domain == Domain::Floats && category_of(left) <= kIntegers && category_of(right) <= kIntegers)
    return {DType::F32};
  if (!common) {
    e.fail("type", fmt::format("cuTile has no common dtype for {} and {}; convert one with ct.astype",
                               cutile_name(left), cutile_name(right)));
  }
  if (domain == Domain::Bits && category_of(*common) == kFloats) {
    e.fail("type", fmt::format("bitwise operators take integers, not {}; put comparisons in parentheses, or bitcast "
                               "to an integer",
                               cutile_name(*common)));
  }
  if (domain != Domain::Any && domain != Domain::Bits && (common->is_restricted() || common->dtype == DType::Bool)) {
    e.fail("type", fmt::format("cuTile has no arithmetic on {}; convert it with ct.astype", cutile_name(*common)));
  }
  return *common;
}

Operands promote(Emitter& e, const Value& a, const Value& b, Domain domain) {
  const Element element = common_element(e, a, b, domain);
  Operands pair{convert(e, a, element), convert(e, b, element), element};
  triton::broadcast_together(e, {&pair.left, &pair.right});
  return pair;
}

ir::Value compute(Emitter& e, Opcode opcode, Handles operands, std::vector<ir::Attribute> attributes) {
  const DType dtype = e.dtype(operands[0]);
  const bool needs_single = opcode == Opcode::Div || opcode == Opcode::Rem ||
                            (opcode >= Opcode::Exp && opcode <= Opcode::Libdevice) ||
                            (dtype == DType::BF16 && (opcode == Opcode::Min || opcode == Opcode::Max));
  if (!needs_single || !is_float(dtype) || bit_width(dtype) >= 32) {
    return triton::elementwise(e, opcode, std::move(operands), std::move(attributes));
  }
  for (ir::Value& operand : operands) operand = cast(e, operand, DType::F32);
  return cast(e, triton::elementwise(e, opcode, std::move(operands), std::move(attributes)), dtype);
}

ir::Value library_call(Emitter& e, const std::string& single, const std::string& wide, Handles operands) {
  const std::string symbol = "__nv_" + (e.dtype(operands[0]) == DType::F64 ? wide : single);
  return compute(e, Opcode::Libdevice, std::move(operands), {{ir::Attr::Function, symbol}});
}

Value operate(Emitter& e, BinaryOperator op, const Value& a, const Value& b) {
  if (a.as_number() && b.as_number()) return python::binary(op, a, b);
  const auto on_numbers = [&](const Value& x, const Value& y) { return python::binary(op, x, y); };
  if (auto folded = op != BinaryOperator::Pow ? fold(e, a, b, on_numbers) : std::nullopt) return *folded;
  return make_tile(e, emit_operator(e, op, a, b));
}

Value divide_up(Emitter& e, const Value& a, const Value& b) {
  if (a.as_number() && b.as_number()) return negate(e, python::binary(BinaryOperator::FloorDiv, negate(e, a), b));
  if (auto folded = fold(e, a, b, [&](const Value& x, const Value& y) { return divide_up(e, x, y); })) return *folded;
  const auto [left, right, element] = promote(e, a, b, Domain::Numbers);
  if (!is_integer(element)) e.fail("type", "ct.cdiv takes integers; write ct.ceil(a / b)");
  const ir::Value quotient = compute(e, Opcode::Div, {left, right});
  const ir::Value short_by = is_inexact(e, compute(e, Opcode::Rem, {left, right}), right, false);
  return make_tile(e, compute(e, Opcode::Add, {quotient, cast(e, short_by, element.dtype)}));
}

Value extremum(Emitter& e, Opcode opcode, const Value& a, const Value& b, bool propagate_nan) {
  if (a.as_number() && b.as_number()) {
    if (!python::equal(a, a)) return propagate_nan ? a : b;
    if (!python::equal(b, b)) return propagate_nan ? b : a;
    return python::call(python::External{opcode == Opcode::Min ? "builtins.min" : "builtins.max"}, {{a, b}});
  }
  const auto on_numbers = [&](const Value& x, const Value& y) { return extremum(e, opcode, x, y); };
  if (auto folded = fold(e, a, b, on_numbers)) return *folded;
  const auto [left, right, element] = promote(e, a, b, Domain::Numbers);
  std::vector<ir::Attribute> attributes;
  if (propagate_nan && is_float(element.dtype)) attributes.push_back({ir::Attr::PropagateNan, int64_t{1}});
  return make_tile(e, compute(e, opcode, {left, right}, std::move(attributes)));
}

Value negate(Emitter& e, const Value& value) {
  if (value.as_number()) return python::unary(python::UnaryOperator::Minus, value);
  return operate(e, BinaryOperator::Sub, is_float(element_of(e, value).dtype) ? Value(-0.0) : Value(0), value);
}

Value invert(Emitter& e, const Value& value) {
  if (const auto* flag = value.get_if<bool>()) return !*flag;
  if (value.as_number()) return python::unary(python::UnaryOperator::Invert, value);
  return make_tile(e, with_constant(e, Opcode::Xor, promote(e, value, value, Domain::Bits).left, -1));
}

}  // namespace tilescope::cutile
