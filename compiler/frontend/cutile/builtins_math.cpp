// Elementwise functions.

#include <fmt/core.h>

#include "compiler/frontend/cutile/builtins.h"
#include "compiler/frontend/triton/shapes.h"

namespace tilescope::cutile {
namespace {

using ir::Opcode;
using python::BinaryOperator;
using python::CompareOperator;

/// "exp" for ct.exp.
std::string plain_name(const Call& call) { return call.function().substr(call.function().find('.') + 1); }

bool is_directed(const std::string& mode) { return mode == "RZ" || mode == "RM" || mode == "RP"; }

/// Libdevice has each of the basic operations with each direction of rounding.
Value round_directed(Call& call, const std::string& operation, const std::string& mode, Handles operands) {
  const DType dtype = call.e.dtype(operands[0]);
  if (!is_float(dtype)) call.e.fail("argument", "`rounding_mode` is only for floats; drop it");
  if (bit_width(dtype) < 32) call.fail_unsupported(fmt::format("on 16-bit floats with RoundingMode.{}", mode));
  const std::string name = operation + (mode == "RZ" ? "_rz" : mode == "RM" ? "_rd" : "_ru");
  return call.result(library_call(call.e, "f" + name, "d" + name, std::move(operands)));
}

void require_single(Call& call, ir::Value operand, const std::string& mode) {
  if (call.e.dtype(operand) == DType::F32) return;
  call.e.fail("type", fmt::format("RoundingMode.{} is only for float32, not {}; convert with ct.astype", mode,
                                  cutile_name({call.e.dtype(operand)})));
}

template <BinaryOperator kOperator>
Value binary(Call& call) {
  return operate(call.e, kOperator, call.numeric("x"), call.numeric("y"));
}

template <BinaryOperator kOperator>
Value rounded(Call& call) {
  const std::string mode = call.member("rounding_mode", "RoundingMode", {"RN", "RZ", "RM", "RP"});
  if (!is_directed(mode)) return binary<kOperator>(call);
  const Operands pair = promote(call.e, call.numeric("x"), call.numeric("y"), Domain::Numbers);
  return round_directed(call, plain_name(call), mode, {pair.left, pair.right});
}

Value divide(Call& call) {
  const std::string mode = call.member("rounding_mode", "RoundingMode", {"RN", "RZ", "RM", "RP", "FULL", "APPROX"});
  const bool is_constant = call.value("x").as_number() && call.value("y").as_number();
  if (mode.empty() || mode == "RN" || is_constant) return binary<BinaryOperator::Div>(call);
  const Operands pair = promote(call.e, call.numeric("x"), call.numeric("y"), Domain::Floats);
  if (is_directed(mode)) return round_directed(call, "div", mode, {pair.left, pair.right});
  require_single(call, pair.left, mode);
  return call.result(compute(call.e, Opcode::Div, {pair.left, pair.right}, {{ir::Attr::Approximate, int64_t{1}}}));
}

template <CompareOperator kOperator>
Value comparison(Call& call) {
  return python::compare(kOperator, call.numeric("x"), call.numeric("y"));
}

template <Opcode kOpcode>
Value minimum_or_maximum(Call& call) {
  return extremum(call.e, kOpcode, call.numeric("x"), call.numeric("y"), call.flag("propagate_nan"));
}

Value where(Call& call) {
  Emitter& e = call.e;
  ir::Value condition = convert(e, call.numeric("cond"), {DType::Bool});
  Operands pair = promote(e, call.numeric("x"), call.numeric("y"), Domain::Any);
  triton::broadcast_together(e, {&condition, &pair.left, &pair.right});
  return python::make_object<Tile>(e, e.builder().select(condition, pair.left, pair.right), pair.element.format);
}

ir::Value real_operand(Call& call) {
  return promote(call.e, call.numeric("x"), call.numeric("x"), Domain::Floats).left;
}

/// A function of one real number. Libdevice has those that the IR has no op for.
template <Opcode kOpcode>
Value real(Call& call) {
  const std::string name = plain_name(call);
  if (const Value& x = call.numeric("x"); x.as_number()) {
    if (name == "rsqrt") return python::binary(BinaryOperator::Pow, x, -0.5);
    return python::call(python::External{"math." + name}, {{x}});
  }
  const ir::Value x = real_operand(call);
  return call.result(kOpcode == Opcode::Libdevice ? library_call(call.e, name + "f", name, {x})
                                                  : compute(call.e, kOpcode, {x}));
}

template <Opcode kApproximation>
Value full_or_approximate(Call& call) {
  const std::string mode = call.member("rounding_mode", "RoundingMode", {"FULL", "APPROX"});
  if (!mode.empty() && call.value("x").is<Tile>()) require_single(call, real_operand(call), mode);
  return mode == "APPROX" ? real<kApproximation>(call) : real<Opcode::Libdevice>(call);
}

Value square_root(Call& call) {
  const std::string mode = call.member("rounding_mode", "RoundingMode", {"RN", "RZ", "RM", "RP", "APPROX"});
  if (mode.empty() || mode == "RN" || call.value("x").as_number()) return real<Opcode::Sqrt>(call);
  const ir::Value x = real_operand(call);
  if (is_directed(mode)) return round_directed(call, "sqrt", mode, {x});
  require_single(call, x, mode);
  return call.result(compute(call.e, Opcode::Sqrt, {x}, {{ir::Attr::Approximate, int64_t{1}}}));
}

template <Opcode kOpcode>
Value whole_part(Call& call) {
  if (call.value("x").is<Tile>() && !is_float(call.tile("x").element().dtype))
    call.reject("x", "floats", call.value("x"));
  return real<kOpcode>(call);
}

Value absolute(Call& call) {
  const Value& x = call.numeric("x");
  if (x.as_number()) return python::call(python::External{"builtins.abs"}, {{x}});
  const Tile& tile = x.as<Tile>();
  return triton::is_unsigned(tile.element().dtype) ? x : tile.holding(compute(call.e, Opcode::Abs, {tile.value}));
}

Value angle(Call& call) {
  const Operands pair = promote(call.e, call.numeric("x1"), call.numeric("x2"), Domain::Floats);
  return call.result(library_call(call.e, "atan2f", "atan2", {pair.left, pair.right}));
}

Value is_nan(Call& call) { return python::compare(CompareOperator::NotEq, call.numeric("x"), call.numeric("x")); }

constexpr std::string_view kRounded = "x, y, *, rounding_mode?, flush_to_zero?";
constexpr std::string_view kExtremum = "x, y, *, flush_to_zero?, propagate_nan?";

constexpr Builtin kBuiltins[] = {
    {"add", kRounded, rounded<BinaryOperator::Add>},
    {"sub", kRounded, rounded<BinaryOperator::Sub>},
    {"mul", kRounded, rounded<BinaryOperator::Mult>},
    {"truediv", kRounded, divide},
    {"wrapping_add", "x, y", binary<BinaryOperator::Add>},
    {"wrapping_sub", "x, y", binary<BinaryOperator::Sub>},
    {"wrapping_mul", "x, y", binary<BinaryOperator::Mult>},
    {"floordiv", "x, y", binary<BinaryOperator::FloorDiv>},
    {"mod", "x, y", binary<BinaryOperator::Mod>},
    {"divmod", "x, y",
     [](Call& call) {
       return Value::tuple({binary<BinaryOperator::FloorDiv>(call), binary<BinaryOperator::Mod>(call)});
     }},
    {"cdiv", "x, y", [](Call& call) { return divide_up(call.e, call.numeric("x"), call.numeric("y")); }},
    {"pow", "x, y", binary<BinaryOperator::Pow>},
    {"negative", "x", [](Call& call) { return negate(call.e, call.numeric("x")); }},
    {"abs", "x", absolute},
    {"minimum", kExtremum, minimum_or_maximum<Opcode::Min>},
    {"maximum", kExtremum, minimum_or_maximum<Opcode::Max>},
    {"where", "cond, x, y", where},
    {"equal", "x, y", comparison<CompareOperator::Eq>},
    {"not_equal", "x, y", comparison<CompareOperator::NotEq>},
    {"less", "x, y", comparison<CompareOperator::Lt>},
    {"less_equal", "x, y", comparison<CompareOperator::LtE>},
    {"greater", "x, y", comparison<CompareOperator::Gt>},
    {"greater_equal", "x, y", comparison<CompareOperator::GtE>},
    {"bitwise_and", "x, y", binary<BinaryOperator::BitAnd>},
    {"bitwise_or", "x, y", binary<BinaryOperator::BitOr>},
    {"bitwise_xor", "x, y", binary<BinaryOperator::BitXor>},
    {"bitwise_lshift", "x, y", binary<BinaryOperator::LShift>},
    {"bitwise_rshift", "x, y", binary<BinaryOperator::RShift>},
    {"bitwise_not", "x", [](Call& call) { return invert(call.e, call.numeric("x")); }},
    {"exp", "x, *, rounding_mode?", full_or_approximate<Opcode::Exp>},
    {"tanh", "x, *, rounding_mode?", full_or_approximate<Opcode::Libdevice>},
    {"exp2", "x, *, flush_to_zero?", real<Opcode::Exp2>},
    {"log", "x", real<Opcode::Log>},
    {"log2", "x", real<Opcode::Log2>},
    {"sqrt", "x, *, rounding_mode?, flush_to_zero?", square_root},
    {"rsqrt", "x, *, flush_to_zero?", real<Opcode::Rsqrt>},
    {"sin", "x", real<Opcode::Sin>},
    {"cos", "x", real<Opcode::Cos>},
    {"tan", "x", real<Opcode::Libdevice>},
    {"sinh", "x", real<Opcode::Libdevice>},
    {"cosh", "x", real<Opcode::Libdevice>},
    {"atan2", "x1, x2", angle},
    {"floor", "x", whole_part<Opcode::Floor>},
    {"ceil", "x", whole_part<Opcode::Ceil>},
    {"isnan", "x", is_nan},
};

}  // namespace

std::span<const Builtin> math_builtins() { return kBuiltins; }

}  // namespace tilescope::cutile
