// Matrix products.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/builtins.h"
#include "compiler/frontend/triton/shapes.h"

namespace tilescope::triton {
namespace {

using ir::Attr;
using ir::Opcode;
using Handles = std::vector<ir::Value>;

void check_dot_operands(Emitter& e, const ir::Type& a, const ir::Type& b) {
  const bool both_fp8 = is_fp8(a.dtype) && is_fp8(b.dtype);
  if (!both_fp8 && (a.dtype != b.dtype || (!is_float(a.dtype) && a.dtype != DType::I8))) {
    e.fail("type",
           fmt::format("tl.dot needs two tiles of one float dtype, or of int8, not {} and {}; convert with .to()",
                       triton_name(a.dtype), triton_name(b.dtype)));
  }
  if (a.rank() < 2 || a.rank() != b.rank() || a.shape.back() != b.shape[b.rank() - 2] ||
      !std::equal(a.shape.begin(), a.shape.end() - 2, b.shape.begin())) {
    e.fail("shape", fmt::format("tl.dot multiplies [..., M, K] by [..., K, N], not {} by {}; transpose or reshape one",
                                describe(a.shape), describe(b.shape)));
  }
  const int least = bit_width(a.dtype) == 8 ? 32 : 16;
  if (a.shape.back() < least) {
    e.fail("shape", fmt::format("tl.dot on {} needs K of at least {}, not {}; use a larger block", triton_name(a.dtype),
                                least, a.shape.back()));
  }
}

DType dot_dtype(Call& call, DType operands) {
  if (operands == DType::I8) return DType::I32;
  const DType wanted = call.has("out_dtype") ? call.dtype("out_dtype")
                       : call.has("acc")     ? call.e.dtype(call.numbers("acc"))
                                             : DType::F32;
  const bool is_chosen = operands == DType::F16 || is_fp8(operands);
  if (wanted == DType::BF16 || (is_chosen && wanted != DType::F16 && wanted != DType::F32)) {
    call.e.fail("type", fmt::format("tl.dot cannot accumulate in {}; use tl.float32 and convert the result",
                                    triton_name(wanted)));
  }
  if (is_chosen) return wanted;
  return operands == DType::F64 ? DType::F64 : DType::F32;
}

std::string dot_precision(Call& call) {
  if (call.has("input_precision") && call.has("allow_tf32")) {
    call.e.fail("argument", "tl.dot takes input_precision or allow_tf32, not both; drop allow_tf32");
  }
  std::string mode =
      call.choice("input_precision", {"tf32", "tf32x3", "ieee", "bf16x3", "bf16x6", "TF32", "TF32x3", "IEEE"});
  if (mode.empty()) return call.flag("allow_tf32", true) ? call.e.dot_precision : "ieee";
  for (char& letter : mode) letter = static_cast<char>(std::tolower(letter));
  return mode;
}

Value multiply_matrices(Call& call, Handles operands, std::vector<ir::Attribute> attributes = {}) {
  Emitter& e = call.e;
  const ir::Type a = e.type(operands[0]);
  check_dot_operands(e, a, e.type(operands[1]));
  ir::Type result{dot_dtype(call, a.dtype), a.shape};
  result.shape.back() = e.shape(operands[1]).back();
  check_shape(e, result.shape);
  operands.push_back(call.has("acc") ? call.numbers("acc") : e.integer(result, 0));
  if (e.type(operands[2]) != result) call.reject("acc", describe(result), call.value("acc"));
  if (a.rank() > 3) {
    for (ir::Value& operand : operands) {
      const ir::Shape matrix(e.shape(operand).end() - 2, e.shape(operand).end());
      operand = reshape(e, operand, {e.type(operand).element_count() / (matrix[0] * matrix[1]), matrix[0], matrix[1]});
    }
  }
  return call.result(
      reshape(e, e.emit(Opcode::Dot, operands, e.type(operands[2]), std::move(attributes)), result.shape));
}

ir::Value transposed(Emitter& e, ir::Value matrix) {
  std::vector<int64_t> order(e.shape(matrix).size());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() >= 2) std::swap(order.back(), order[order.size() - 2]);
  return permute(e, matrix, order);
}

Value dot(Call& call) {
  Handles operands{call.numbers("input"), call.numbers("other")};
  // The first versions of Triton transposed here.
  if (call.flag("trans_a")) operands[0] = transposed(call.e, operands[0]);
  if (call.flag("trans_b")) operands[1] = transposed(call.e, operands[1]);
  const std::string precision = dot_precision(call);
  if (is_fp8(call.e.dtype(operands[0])) && call.has("max_num_imprecise_acc") &&
      call.integer("max_num_imprecise_acc") <= call.e.shape(operands[0]).back()) {
    return multiply_matrices(call, operands, {{Attr::Precision, "ieee"}});
  }
  if (call.e.dtype(operands[0]) != DType::F32) return multiply_matrices(call, operands);
  return multiply_matrices(call, operands, {{Attr::Precision, precision}});
}

/// Each byte gives two neighbours along the last axis, its low half first. Their bits are put where the smallest
/// numbers of `dtype` have theirs, and the exponent is then corrected.
ir::Value unpack_e2m1(Emitter& e, ir::Value bytes, DType dtype) {
  const FloatFormat& format = float_format(dtype);
  const ir::Value wide = cast(e, bytes, DType::U16);
  const auto half = [&](int shift) {
    const auto moved = [&](int mask, int by) {
      return bitwise(e, Opcode::Shl, bitwise(e, Opcode::And, wide, WideInt{mask << shift}), WideInt{by - shift});
    };
    const ir::Value tiny =
        bitcast(e, bitwise(e, Opcode::Or, moved(8, 12), moved(7, format.mantissa_bits - 1)), {dtype});
    return elementwise(e, Opcode::Mul, {tiny, e.floating(e.type(tiny), std::ldexp(1.0, format.exponent_bias - 1))});
  };
  ir::Shape shape = e.shape(bytes);
  shape.push_back(2);
  const ir::Value pairs = e.emit(Opcode::Join, {half(0), half(4)}, {dtype, shape});
  shape.pop_back();
  shape.back() *= 2;
  return reshape(e, pairs, shape);
}

/// A byte that is no fp8 is a biased power of two, or NaN.
ir::Value scale_factors(Emitter& e, ir::Value scale) {
  if (is_float(e.dtype(scale))) return cast(e, scale, DType::F32);
  const ir::Value exponent = cast(e, bitcast(e, scale, {DType::U8}), DType::I32);
  const ir::Value bits = extremum(e, Opcode::Max, bitwise(e, Opcode::Shl, exponent, WideInt{23}), WideInt{1 << 22});
  return bitcast(e, where(e, compare(e, Opcode::Eq, exponent, WideInt{255}), WideInt{0x7FFF0000}, bits), {DType::F32});
}

std::string format_of(Call& call, const std::string& side) {
  std::string format = call.choice(side + "_format", {"e2m1", "e4m3", "e5m2", "bf16", "fp16"});
  if (format.empty()) call.reject(side + "_format", "a format such as 'e4m3'", call.value(side + "_format"));
  return format;
}

/// One operand's values in `dtype`, with K as the last axis.
ir::Value decoded(Call& call, const std::string& side, DType dtype) {
  Emitter& e = call.e;
  ir::Value tile = call.numbers(side);
  if (e.type(tile).rank() < 2) call.reject(side, "a matrix", call.value(side));
  if (side == "rhs") tile = transposed(e, tile);
  const std::string format = format_of(call, side);
  const DType held = format == "e2m1"   ? DType::U8
                     : format == "e4m3" ? DType::F8E4M3
                     : format == "e5m2" ? DType::F8E5M2
                     : format == "bf16" ? DType::BF16
                                        : DType::F16;
  if (e.dtype(tile) != held && e.dtype(tile) != integer_dtype(bit_width(held), false)) {
    call.reject(side, fmt::format("of {}, or its bits unsigned", format), call.value(side));
  }
  const bool packed_along_k = call.flag(side + "_k_pack", true);
  if (format == "e2m1") {
    return packed_along_k ? unpack_e2m1(e, tile, dtype) : transposed(e, unpack_e2m1(e, transposed(e, tile), dtype));
  }
  if (!packed_along_k) call.reject(side + "_k_pack", "True, except for e2m1", call.value(side + "_k_pack"));
  return cast(e, bitcast(e, tile, {held}), dtype);
}

ir::Value scaled(Call& call, const std::string& side, DType dtype) {
  Emitter& e = call.e;
  const ir::Value values = decoded(call, side, dtype);
  const std::string name = side + "_scale";
  if (!call.has(name)) return values;
  const ir::Value scale = call.numbers(name);
  const ir::Shape shape = e.shape(values);
  const int64_t group = e.dtype(scale) == DType::F8E4M3 ? 16 : 32;
  ir::Shape groups = shape;
  groups.back() /= group;
  if (e.shape(scale) != groups || (group == 32 && (is_float(e.dtype(scale)) || bit_width(e.dtype(scale)) != 8))) {
    call.reject(name, fmt::format("uint8 for each 32 values along K or fp8e4nv for each 16, here {}", describe(groups)),
                call.value(name));
  }
  // fp16 lacks the range of a scale.
  const DType working = dtype == DType::F16 ? DType::F32 : dtype;
  const ir::Value column = expand_dims(e, cast(e, scale_factors(e, scale), working), e.type(scale).rank());
  groups.push_back(group);
  const ir::Value factors = reshape(e, broadcast_to(e, column, groups), shape);
  return cast(e, elementwise(e, Opcode::Mul, {cast(e, values, working), factors}), dtype);
}

/// As Triton does on GPUs without scaled instructions: the operands are widened, scaled, and multiplied in 16 bits.
Value dot_scaled(Call& call) {
  const DType dtype = format_of(call, "lhs") == "fp16" || format_of(call, "rhs") == "fp16" ? DType::F16 : DType::BF16;
  if (call.has("out_dtype") && call.dtype("out_dtype") != DType::F32) {
    call.reject("out_dtype", "tl.float32", call.value("out_dtype"));
  }
  const ir::Value lhs = scaled(call, "lhs", dtype);
  return multiply_matrices(call, {lhs, transposed(call.e, scaled(call, "rhs", dtype))});
}

constexpr Builtin kBuiltins[] = {
    {"dot", "input, other, acc?, input_precision?, allow_tf32?, max_num_imprecise_acc?, out_dtype?, trans_a?, trans_b?",
     dot},
    {"dot_scaled",
     "lhs, lhs_scale, lhs_format, rhs, rhs_scale, rhs_format, acc?, fast_math?, lhs_k_pack?, rhs_k_pack?, out_dtype?",
     dot_scaled},
};

}  // namespace

std::span<const Builtin> dot_builtins() { return kBuiltins; }

}  // namespace tilescope::triton
