// Programs, new tiles, casts, ranges, promises and compile-time checks.

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/builtins.h"
#include "compiler/frontend/triton/shapes.h"
#include "core/text.h"

namespace tilescope::triton {
namespace {

using ir::Attr;
using ir::Opcode;

/// The same bound as on the launch's option. A pipeline's prologue is written out once for each stage.
constexpr int kMaxStages = 64;

template <Opcode kOpcode>
Value grid_query(Call& call) {
  const int64_t axis = call.integer("axis");
  if (axis < 0 || axis > 2) call.reject("axis", "0, 1 or 2", call.value("axis"));
  return call.result(call.e.emit(kOpcode, {}, {DType::I32}, {{Attr::Axis, axis}}));
}

Value arange(Call& call) {
  const int64_t start = call.integer("start");
  const int64_t end = call.integer("end");
  if (start < 0) call.reject("start", "0 or more", call.value("start"), "subtract from the result instead");
  if (end <= start) call.reject("end", fmt::format("greater than the start, {}", start), call.value("end"));
  if (end > std::numeric_limits<int32_t>::max()) call.reject("end", "within int32", call.value("end"));
  const ir::Shape shape{end - start};
  check_shape(call.e, shape);
  return call.result(call.e.emit(Opcode::Arange, {}, {DType::I32, shape}, {{Attr::Start, start}}));
}

ir::Value filled(Emitter& e, const Operand& value, const ir::Type& element, const ir::Shape& shape) {
  const ir::Value scalar = element.pointer ? cast(e, to_tensor(e, value), element) : to_dtype(e, value, element.dtype);
  return broadcast_to(e, reshape(e, scalar, {}), shape);
}

Value full(Call& call) {
  const Operand value = call.operand("value");
  const auto* tensor = std::get_if<ir::Value>(&value);
  if (tensor != nullptr && call.e.type(*tensor).element_count() != 1) {
    call.reject("value", "a scalar", call.value("value"), "stretch a tile with tl.broadcast_to");
  }
  return call.result(filled(call.e, value, call.element_type("dtype"), call.shape("shape")));
}

Value zeros(Call& call) {
  return call.result(filled(call.e, WideInt{0}, call.element_type("dtype"), call.shape("shape")));
}

Value zeros_like(Call& call) {
  const ir::Type type = call.e.type(call.tensor("input"));
  return call.result(filled(call.e, WideInt{0}, type, type.shape));
}

Value convert(Call& call) {
  Emitter& e = call.e;
  const ir::Value input = call.tensor("input");
  const ir::Type target = call.element_type("dtype");
  if (call.flag("bitcast")) return call.result(bitcast(e, input, target));
  const std::string rounding = call.choice("fp_downcast_rounding", {"rtne", "rtz"});
  const ir::Type& from = e.type(input);
  const bool narrows = !from.pointer && !target.pointer && is_float(from.dtype) && is_float(target.dtype) &&
                       bit_width(target.dtype) < bit_width(from.dtype);
  if (!rounding.empty() && !narrows && from.with_shape({}) != target) {
    e.fail("argument", fmt::format("fp_downcast_rounding is for narrowing a float, not for {} to {}; leave it out",
                                   describe(from.with_shape({})), describe(target)));
  }
  return call.result(cast(e, input, target, rounding == "rtz" ? Rounding::TowardZero : Rounding::NearestEven));
}

Value pointer_type(Call& call) {
  if (call.has("address_space") && call.integer("address_space") != 1) {
    call.e.fail("unsupported", "only pointers to global memory are supported; leave address_space at 1");
  }
  return wrap_type({call.dtype("element_ty"), {}, true});
}

Value block_type(Call& call) { return wrap_type(call.element_type("element_ty").with_shape(call.shape("shape"))); }

Value get_int_dtype(Call& call) {
  const int64_t bits = call.integer("bitwidth");
  const DType dtype = integer_dtype(static_cast<int>(bits), call.flag("signed"));
  if (bit_width(dtype) != bits) call.reject("bitwidth", "1, 8, 16, 32 or 64", call.value("bitwidth"));
  return dtype;
}

Operand loop_bound(Call& call, std::string_view name, bool unrolled) {
  if (unrolled || call.value(name).as_integer()) return WideInt{call.integer(name)};
  const auto* tensor = call.value(name).get_if<Tensor>();
  if (tensor != nullptr) {
    const ir::Type& type = call.e.type(tensor->value);
    if (!type.pointer && !is_float(type.dtype) && type.element_count() == 1) return reshape(call.e, tensor->value, {});
  }
  call.e.fail("type",
              fmt::format("a loop's bounds and step must be scalar integers, not {}", describe(call.value(name))));
}

template <bool kUnrolled>
Value loop_range(Call& call) {
  const auto range = std::make_shared<LoopRange>();
  range->unrolled = kUnrolled;
  range->start = call.has("arg2") ? loop_bound(call, "arg1", kUnrolled) : WideInt{0};
  range->stop = loop_bound(call, call.has("arg2") ? "arg2" : "arg1", kUnrolled);
  range->step = call.has("step") ? loop_bound(call, "step", kUnrolled) : WideInt{1};
  if (range->step == Operand(WideInt{0})) call.reject("step", "above or below zero", call.value("step"));
  if (!kUnrolled && call.has("num_stages")) range->stages = std::max<int64_t>(call.integer("num_stages"), 1);
  if (range->stages > kMaxStages)
    call.reject("num_stages", fmt::format("at most {}", kMaxStages), call.value("num_stages"));
  return range;
}

template <Attr kPromise>
Value promise(Call& call) {
  // A parameter that was specialised into a constant needs no promise.
  if (call.value("input").as_integer()) return call.value("input");
  const ir::Value input = call.tensor("input");
  const ir::Shape& shape = call.e.shape(input);
  std::vector<int64_t> by_axis = call.integers("values");
  if (by_axis.size() != std::max<size_t>(shape.size(), 1)) {
    call.reject("values", "one integer for each axis of " + describe(call.e.type(input)), call.value("values"));
  }
  for (size_t axis = 0; axis < by_axis.size(); ++axis) {
    // Only the power of two in a promise is of use.
    int64_t& entry = by_axis[axis];
    entry = entry > 0 ? std::min<int64_t>(entry & -entry, int64_t{1} << 30) : 1;
    if (kPromise != Attr::MultipleOf) entry = std::min(entry, shape.empty() ? 1 : shape[axis]);
  }
  return call.result(call.e.hint(input, kPromise, std::move(by_axis)));
}

Value check_statically(Call& call) {
  const Value& condition = call.value("cond");
  if (!parts_of(condition).empty()) {
    call.reject("cond", "known at compile time", condition, "check run-time values with tl.device_assert");
  }
  if (python::truth(condition)) return {};
  const std::string message = call.has("msg") ? python::str(call.value("msg")) : "";
  call.e.fail("static-assert", message.empty() ? "this static assertion fails; change the constexprs that it tests"
                                               : "static assertion failed: " + message);
}

Value static_print(Call& call) {
  std::vector<std::string> words;
  for (const Value& item : call.items("values")) words.push_back(python::str(item));
  call.e.warn("static-print", join(words, call.has("sep") ? python::str(call.value("sep")) : " "), Severity::Note);
  return {};
}

/// Assumptions are optional to use.
Value ignore_condition(Call& call) {
  call.operand("cond");
  return {};
}

Value debug_barrier(Call& call) {
  call.e.builder().create(Opcode::Barrier, {});
  return {};
}

Value select(Call& call) {
  const ir::Value condition = call.tensor("condition");
  return call.result(where(call.e, condition, call.operand("x"), call.operand("y")));
}

Value swizzle2d(Call& call) {
  const auto combine = [](const Value& a, python::BinaryOperator op, const Value& b) {
    return python::binary(op, a, b);
  };
  using enum python::BinaryOperator;
  const Value& columns = call.value("size_j");
  const Value& band_rows = call.value("size_g");
  const Value flat = combine(combine(call.value("i"), Mult, columns), Add, call.value("j"));
  const Value per_band = combine(band_rows, Mult, columns);
  const Value top = combine(combine(flat, FloorDiv, per_band), Mult, band_rows);
  const Operand rows_left = call.operand_of(combine(call.value("size_i"), Sub, top), "size_i");
  const Value height = call.result(extremum(call.e, Opcode::Min, rows_left, call.operand("size_g")));
  const Value inner = combine(flat, Mod, per_band);
  return Value::tuple({combine(top, Add, combine(inner, Mod, height)), combine(inner, FloorDiv, height)});
}

constexpr Builtin kBuiltins[] = {
    {"program_id", "axis", grid_query<Opcode::ProgramId>},
    {"num_programs", "axis", grid_query<Opcode::NumPrograms>},
    {"arange", "start, end", arange},
    {"full", "shape, value, dtype", full},
    {"zeros", "shape, dtype", zeros},
    {"zeros_like", "input", zeros_like},
    {"to_tensor", "x", [](Call& call) { return call.result(call.tensor("x")); }},
    {"cast", "input, dtype, fp_downcast_rounding?, bitcast?", convert},
    {"tuple", "args", [](Call& call) { return Value::tuple(python::iterate(call.value("args"))); }},
    {"pointer_type", "element_ty, address_space?, const?", pointer_type},
    {"const_pointer_type", "element_ty, address_space?", pointer_type},
    {"block_type", "element_ty, shape", block_type},
    {"get_int_dtype", "bitwidth, signed", get_int_dtype},
    {"range",
     "arg1, arg2?, step?, num_stages?, loop_unroll_factor?, disallow_acc_multi_buffer?, flatten?, warp_specialize?, "
     "disable_licm?",
     loop_range<false>},
    {"static_range", "arg1, arg2?, step?", loop_range<true>},
    {"condition", "arg1, disable_licm?", [](Call& call) { return call.value("arg1"); }},
    {"multiple_of", "input, values", promise<Attr::MultipleOf>},
    {"max_contiguous", "input, values", promise<Attr::Contiguous>},
    {"max_constancy", "input, values", promise<Attr::Constant>},
    {"assume", "cond", ignore_condition},
    {"static_assert", "cond, msg?", check_statically},
    {"static_print", "*values, sep?, end?, file?, flush?", static_print},
    {"debug_barrier", "", debug_barrier},
    {"where", "condition, x, y", select},
    {"swizzle2d", "i, j, size_i, size_j, size_g", swizzle2d},
};

}  // namespace

std::span<const Builtin> core_builtins() { return kBuiltins; }

}  // namespace tilescope::triton
