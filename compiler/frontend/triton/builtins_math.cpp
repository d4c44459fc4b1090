// Elementwise mathematics.

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/builtins.h"
#include "compiler/frontend/triton/shapes.h"

namespace tilescope::triton {
namespace {

using ir::Opcode;

ir::Value wide_float(Call& call, std::string_view name) {
  const ir::Value value = call.numbers(name);
  if (call.e.dtype(value) != DType::F32 && call.e.dtype(value) != DType::F64) {
    call.reject(name, "fp32 or fp64", call.value(name), "convert it with .to(tl.float32)");
  }
  return value;
}

template <Opcode kOpcode>
Value unary(Call& call) {
  return call.result(elementwise(call.e, kOpcode, {wide_float(call, "x")}));
}

Value square_root(Call& call) {
  const ir::Value x = wide_float(call, "x");
  if (call.e.dtype(x) != DType::F32) return call.result(elementwise(call.e, Opcode::Sqrt, {x}));
  return call.result(elementwise(call.e, Opcode::Sqrt, {x}, {{ir::Attr::Approximate, int64_t{1}}}));
}

Value absolute(Call& call) {
  const ir::Value x = call.numbers("x");
  return call.result(is_unsigned(call.e.dtype(x)) ? x : elementwise(call.e, Opcode::Abs, {x}));
}

Value sigmoid(Call& call) {
  Emitter& e = call.e;
  const ir::Value decay = elementwise(e, Opcode::Exp, {negate(e, wide_float(call, "x"))});
  return call.result(divide(e, WideInt{1}, add(e, WideInt{1}, decay)));
}

Value fast_divide(Call& call) {
  const ir::Value x = call.numbers("x");
  const ir::Value y = call.numbers("y");
  if (!is_float(call.e.dtype(x))) call.reject("x", "a float", call.value("x"), "use /");
  if (!is_float(call.e.dtype(y))) call.reject("y", "a float", call.value("y"), "use /");
  const ir::Value quotient = divide(call.e, x, y);
  return call.result(call.e.dtype(x) == call.e.dtype(y) ? cast(call.e, quotient, call.e.dtype(x)) : quotient);
}

Value rounded_divide(Call& call) {
  for (std::string_view name : {"x", "y"}) {
    if (call.value(name).is<Tensor>()) wide_float(call, name);
  }
  const ir::Value x = call.numbers("x");
  const auto [a, b] = promote(call.e, x, call.numbers("y"));
  if (!is_float(call.e.dtype(a))) call.reject("x", "a float", call.value("x"));
  return call.result(elementwise(call.e, Opcode::Div, {a, b}));
}

Value multiply_high(Call& call) {
  const ir::Value x = call.numbers("x");
  const auto [a, b] = promote(call.e, x, call.numbers("y"));
  if (is_float(call.e.dtype(a)) || bit_width(call.e.dtype(a)) < 32) {
    call.reject("x", "a 32-bit or 64-bit integer, as must `y`", call.result(a), "convert them with .to(tl.uint32)");
  }
  return call.result(elementwise(call.e, Opcode::MulHigh, {a, b}));
}

Value fused_multiply_add(Call& call) {
  Emitter& e = call.e;
  ir::Value x = call.numbers("x");
  ir::Value y = call.numbers("y");
  ir::Value z = call.numbers("z");
  std::tie(x, y) = promote(e, x, y);
  std::tie(x, z) = promote(e, x, z);
  std::tie(y, z) = promote(e, y, z);
  if (!is_float(e.dtype(x))) call.reject("x", "a float", call.value("x"), "write x * y + z");
  return call.result(elementwise(e, Opcode::Fma, {x, y, z}));
}

bool propagates_nan(Call& call) {
  const Value& mode = call.value("propagate_nan");
  if (mode.is_external("triton.language.PropagateNan.ALL")) return true;
  if (mode.is_none() || mode.is_external("triton.language.PropagateNan.NONE")) return false;
  call.reject("propagate_nan", "tl.PropagateNan.ALL or tl.PropagateNan.NONE", mode);
}

template <Opcode kOpcode>
Value pick(Call& call) {
  return call.result(extremum(call.e, kOpcode, call.operand("x"), call.operand("y"), propagates_nan(call)));
}

Value clamp(Call& call) {
  Emitter& e = call.e;
  const ir::Value least = widen_bf16(e, call.numbers("min"));
  const auto [low, high] = promote(e, least, widen_bf16(e, call.numbers("max")));
  const ir::Value raised = extremum(e, Opcode::Max, call.operand("x"), low, propagates_nan(call));
  if (!is_float(e.dtype(raised))) call.reject("x", "a float", call.value("x"), "use tl.minimum and tl.maximum");
  return call.result(extremum(e, Opcode::Min, raised, high, propagates_nan(call)));
}

template <ir::Value (*kOperator)(Emitter&, const Operand&, const Operand&)>
Value arithmetic(Call& call) {
  return call.result(kOperator(call.e, call.operand("x"), call.operand("y")));
}

template <Opcode kOpcode>
Value logical(Call& call) {
  for (std::string_view name : {"x", "other"}) {
    if (dtype_of(call.e, call.operand(name)) != DType::Bool) {
      call.reject(name, "boolean", call.value(name), "compare it with zero");
    }
  }
  return call.result(bitwise(call.e, kOpcode, call.operand("x"), call.operand("other")));
}

/// In Triton this is a jit function, so the result is a run-time value even for constants.
Value ceiling_divide(Call& call) {
  using python::BinaryOperator;
  const Value bias = python::binary(BinaryOperator::Sub, call.value("div"), 1);
  const Value raised = python::binary(BinaryOperator::Add, call.value("x"), bias);
  return materialize(call.e, python::binary(BinaryOperator::FloorDiv, raised, call.value("div")));
}

constexpr Builtin kBuiltins[] = {
    {"exp", "x", unary<Opcode::Exp>},
    {"exp2", "x", unary<Opcode::Exp2>},
    {"log", "x", unary<Opcode::Log>},
    {"log2", "x", unary<Opcode::Log2>},
    {"sin", "x", unary<Opcode::Sin>},
    {"cos", "x", unary<Opcode::Cos>},
    {"erf", "x", unary<Opcode::Erf>},
    {"floor", "x", unary<Opcode::Floor>},
    {"ceil", "x", unary<Opcode::Ceil>},
    {"rsqrt", "x", unary<Opcode::Rsqrt>},
    {"sqrt_rn", "x", unary<Opcode::Sqrt>},
    {"sqrt", "x", square_root},
    {"abs", "x", absolute},
    {"sigmoid", "x", sigmoid},
    {"fdiv", "x, y, ieee_rounding?, approx?", fast_divide},
    {"div_rn", "x, y", rounded_divide},
    {"umulhi", "x, y", multiply_high},
    {"fma", "x, y, z", fused_multiply_add},
    {"minimum", "x, y, propagate_nan?", pick<Opcode::Min>},
    {"maximum", "x, y, propagate_nan?", pick<Opcode::Max>},
    {"clamp", "x, min, max, propagate_nan?", clamp},
    {"add", "x, y, sanitize_overflow?", arithmetic<add>},
    {"sub", "x, y, sanitize_overflow?", arithmetic<subtract>},
    {"mul", "x, y, sanitize_overflow?", arithmetic<multiply>},
    {"logical_and", "x, other", logical<Opcode::And>},
    {"logical_or", "x, other", logical<Opcode::Or>},
    {"cdiv", "x, div", ceiling_divide},
};

}  // namespace

std::span<const Builtin> math_builtins() { return kBuiltins; }

}  // namespace tilescope::triton
