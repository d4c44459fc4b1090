// Inline PTX, scalar functions of the user's, printing, assertions and tl.extra.cuda.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/builtins.h"
#include "compiler/frontend/triton/function.h"
#include "compiler/frontend/triton/shapes.h"
#include "compiler/ir/inline_ptx.h"
#include "core/text.h"

namespace tilescope::triton {
namespace {

using ir::Attr;
using ir::Opcode;
using Handles = std::vector<ir::Value>;

constexpr int64_t kLargestPack = 1024;

const std::string& text_of(Call& call, std::string_view name) {
  const auto* text = call.value(name).get_if<std::string>();
  if (text == nullptr) call.reject(name, "a string", call.value(name));
  return *text;
}

int64_t pack_of(Call& call) {
  const int64_t pack = call.has("pack") ? call.integer("pack") : 1;
  if (pack < 1 || pack > kLargestPack) call.reject("pack", fmt::format("1 to {}", kLargestPack), call.value("pack"));
  return pack;
}

Value inline_asm(Call& call) {
  Emitter& e = call.e;
  const Handles arguments = call.broadcast_items("args");
  std::vector<ir::Type> types;
  for (const Value& item : call.items("dtype")) {
    const auto* compound = item.get_if<CompoundType>();
    if (!item.is<DType>() && compound == nullptr) call.reject("dtype", "one or more dtypes", item);
    const ir::Type element = compound != nullptr ? compound->type : ir::Type{item.as<DType>()};
    types.push_back(element.with_shape(arguments.empty() ? ir::Shape{} : e.shape(arguments[0])));
  }
  // What is given an address may read through it, and must not be run early or where it is not reached.
  const bool pure = call.flag("is_pure") && !types.empty() &&
                    std::ranges::none_of(arguments, [&](ir::Value argument) { return e.type(argument).pointer; });
  const ir::Op& op = e.builder().create(pure ? Opcode::Asm : Opcode::ImpureAsm, arguments, types,
                                        {{Attr::Text, text_of(call, "asm")},
                                         {Attr::Constraints, text_of(call, "constraints")},
                                         {Attr::Pack, pack_of(call)}});
  ir::asm_registers(e.kernel(), op);
  return call.value("dtype").items() != nullptr ? wrap_all(e, op.results) : call.result(op.result());
}

Value read_register(Call& call, const std::string& name, DType dtype) {
  const bool wide = dtype == DType::I64;
  return call.result(call.e.emit(Opcode::ImpureAsm, {}, {dtype},
                                 {{Attr::Text, fmt::format("mov.u{} $0, %{};", bit_width(dtype), name)},
                                  {Attr::Constraints, wide ? "=l" : "=r"},
                                  {Attr::Pack, int64_t{1}}}));
}

Value control_dependents(Call& call, const std::string& action) {
  call.e.builder().create(
      Opcode::ImpureAsm, {}, {},
      {{Attr::Text, "griddepcontrol." + action + ";"}, {Attr::Constraints, ""}, {Attr::Pack, int64_t{1}}});
  return {};
}

/// The function is lowered on scalars, with its branches as selects, and those ops are then applied to whole tiles.
/// Which elements share a call is not specified, so each has one to itself.
Value map_elementwise(Call& call) {
  Emitter& e = call.e;
  const Handles tiles = call.broadcast_items("args");
  if (tiles.empty()) call.reject("args", "one or more tensors", call.value("args"));
  const ir::Shape shape = e.shape(tiles[0]);
  const int64_t pack = pack_of(call);
  std::unordered_map<ir::Value, ir::Value> widened;
  python::Arguments scalars;
  for (ir::Value tile : tiles) {
    const ir::Value scalar = e.kernel().add_value(e.type(tile).with_shape({}));
    widened[scalar] = tile;
    scalars.positional.insert(scalars.positional.end(), pack, wrap(e, scalar));
  }
  ir::Block body;
  Value returned;
  {
    const InRegion inside(e, body);
    const Override speculating(e.in_combiner, true);
    returned = call_value(e, call.value("scalar_fn"), scalars);
  }
  drop_unused(body, parts_of(returned));
  const auto as_tile = [&](ir::Value scalar) {
    return widened.contains(scalar) ? widened[scalar] : broadcast_to(e, scalar, shape);
  };
  for (const ir::Op& op : body.ops) {
    const Override at_op(e.loc, op.loc);
    const ir::OpClass kind = class_of(op.opcode);
    if ((kind != ir::OpClass::Source && kind != ir::OpClass::Elementwise) || !e.type(op.result()).is_scalar()) {
      const std::string_view problem = "the function of tl.map_elementwise may only compute on scalars";
      throw InputError(e.kernel().diagnostic_at(op.loc, "unsupported",
                                                fmt::format("{}; move loops, tiles and memory accesses out", problem)));
    }
    if (std::ranges::none_of(op.operands, [&](ir::Value operand) { return widened.contains(operand); })) {
      e.builder().insert(op);
    } else if (op.opcode == Opcode::Hint) {
      widened[op.result()] = widened[op.operands[0]];
    } else {
      ir::Op wide = op;
      for (ir::Value& operand : wide.operands) operand = as_tile(operand);
      for (ir::Value& result : wide.results) {
        const ir::Value tile = e.kernel().add_value(e.type(result).with_shape(shape), e.kernel().name_of(result));
        widened[std::exchange(result, tile)] = tile;
      }
      e.builder().insert(std::move(wide));
    }
  }
  const Handles parts = parts_of(returned);
  const auto is_scalar = [&](ir::Value part) { return e.type(part).is_scalar(); };
  if (parts.empty() || parts.size() % pack != 0 || !std::ranges::all_of(parts, is_scalar)) {
    e.fail("type", fmt::format("the function of tl.map_elementwise must return {} of each result, not {}",
                               pack == 1 ? "one scalar" : fmt::format("{} scalars", pack), describe(returned)));
  }
  Handles results;
  for (size_t i = 0; i < parts.size(); i += pack) results.push_back(as_tile(parts[i]));
  return returned.is<Tensor>() ? call.result(results[0]) : wrap_all(e, results);
}

/// "pid (0, 0, 0) idx ( 5) x: 1.500000", with a line for each element, as Triton writes it.
void print_value(Emitter& e, const std::string& label, std::optional<ir::Value> value, bool hex) {
  Handles operands;
  for (int64_t axis = 0; axis < 3; ++axis) {
    operands.push_back(e.emit(Opcode::ProgramId, {}, {DType::I32}, {{Attr::Axis, axis}}));
  }
  std::string format = "pid (%u, %u, %u)" + label;
  if (value) {
    const ir::Type type = e.type(*value);
    std::vector<std::string> places;
    for (int axis = 0; axis < type.rank(); ++axis) {
      operands.push_back(indices_along(e, type.shape, axis));
      places.push_back(fmt::format("%{}u", std::to_string(type.shape[axis] - 1).size()));
    }
    format = "pid (%u, %u, %u) idx (" + join(places, ", ") + ")" + label;
    const std::string_view length = type.element_bytes() == 8 ? "ll" : "";
    if (type.pointer) {
      format += "%p";
    } else if (hex) {
      format += fmt::format("0x%0{}{}x", 2 * type.element_bytes(), length);
      value = bitcast(e, *value, {integer_dtype(bit_width(type.dtype), false)});
    } else {
      format += is_float(type.dtype) ? "%f" : fmt::format("%{}{}", length, is_unsigned(type.dtype) ? 'u' : 'd');
      if (is_fp8(type.dtype)) value = cast(e, *value, DType::F16);
    }
    operands.push_back(*value);
    for (ir::Value& operand : operands) operand = broadcast_to(e, operand, type.shape);
  }
  e.builder().create(Opcode::Print, std::move(operands), {}, {{Attr::Text, format + "\n"}});
}

Value device_print(Call& call) {
  std::string label;
  for (char c : text_of(call, "prefix")) label += c == '%' ? "%%" : std::string(1, c);
  if (!label.starts_with(' ')) label.insert(0, " ");
  const python::Values values = call.items("args");
  if (values.empty()) print_value(call.e, label, std::nullopt, false);
  if (label.ends_with(' ')) label.pop_back();
  label += label.ends_with(':') ? " " : ": ";
  for (size_t i = 0; i < values.size(); ++i) {
    print_value(call.e, values.size() > 1 ? fmt::format("{}(operand {}) ", label, i) : label,
                to_tensor(call.e, call.operand_of(values[i], "args")), call.flag("hex"));
  }
  return {};
}

void assert_where(Call& call, ir::Value holds, const std::string& message) {
  Emitter& e = call.e;
  if (call.has("mask")) holds = bitwise(e, Opcode::Or, holds, invert(e, cast(e, call.tensor("mask"), DType::Bool)));
  e.builder().create(Opcode::Assert, {holds}, {}, {{Attr::Text, message}});
}

/// As in Triton, assertions are checked only under the `debug` option.
Value device_assert(Call& call) {
  call.operand("cond");
  if (call.e.debug) {
    assert_where(call, cast(call.e, call.tensor("cond"), DType::Bool),
                 call.has("msg") ? python::str(call.value("msg")) : "");
  }
  return {};
}

Value expect_zero(Call& call) {
  if (call.e.debug) {
    assert_where(call, compare(call.e, Opcode::Eq, call.operand("x"), WideInt{0}), "x is zero where the mask holds");
  }
  return call.value("x");
}

constexpr Builtin kBuiltins[] = {
    {"inline_asm_elementwise", "asm, constraints, args, dtype, is_pure, pack", inline_asm},
    {"extern_elementwise", "lib_name, lib_path, args, arg_type_symbol_dict, is_pure", call_extern},
    {"map_elementwise", "scalar_fn, *args, pack?", map_elementwise},
    {"device_print", "prefix, *args, hex?", device_print},
    {"device_assert", "cond, msg?, mask?", device_assert},
    {"expect_zero", "x, mask", expect_zero},
    {"extra.cuda.globaltimer", "", [](Call& call) { return read_register(call, "globaltimer", DType::I64); }},
    {"extra.cuda.smid", "", [](Call& call) { return read_register(call, "smid", DType::I32); }},
    {"extra.cuda.num_warps", "", [](Call& call) { return Value(call.e.warps); }},
    {"extra.cuda.num_threads", "", [](Call& call) { return Value(32 * call.e.warps); }},
    {"extra.cuda.gdc_wait", "", [](Call& call) { return control_dependents(call, "wait"); }},
    {"extra.cuda.gdc_launch_dependents", "", [](Call& call) { return control_dependents(call, "launch_dependents"); }},
};

}  // namespace

std::span<const Builtin> device_builtins() { return kBuiltins; }

}  // namespace tilescope::triton
