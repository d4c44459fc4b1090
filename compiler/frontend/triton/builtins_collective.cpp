// Reductions, scans and histograms.

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/builtins.h"
#include "compiler/frontend/triton/function.h"
#include "compiler/frontend/triton/shapes.h"

namespace tilescope::triton {
namespace {

using ir::Attr;
using ir::Opcode;
using Handles = std::vector<ir::Value>;
/// Takes (left..., right...) and gives their combination.
using Combiner = std::function<Handles(const Handles&)>;

ir::Block combiner_region(Emitter& e, const Handles& inputs, const Combiner& combine) {
  ir::Block region;
  for (size_t i = 0; i < 2 * inputs.size(); ++i) {
    region.arguments.push_back(e.kernel().add_value(e.type(inputs[i % inputs.size()]).with_shape({})));
  }
  const InRegion inside(e, region);
  const Override combining(e.in_combiner, true);
  e.yield(region, combine(region.arguments));
  return region;
}

Combiner operator_combiner(Emitter& e, Opcode opcode) {
  return [&e, opcode](const Handles& pair) { return Handles{elementwise(e, opcode, pair)}; };
}

Combiner user_combiner(Call& call) {
  return [&call](const Handles& scalars) {
    Emitter& e = call.e;
    const python::Values arguments = *wrap_all(e, scalars).items();
    const Value returned = call_value(e, call.value("combine_fn"), {arguments});
    const Value expected = Value::tuple({arguments.begin(), arguments.begin() + arguments.size() / 2});
    if (!same_type(e, returned.is<Tensor>() ? Value::tuple({returned}) : returned, expected)) {
      e.fail("type", fmt::format("the combine function must return the types that it combines, {}, not {}",
                                 python::repr(expected), describe(returned)));
    }
    drop_unused(e.block(), parts_of(returned));
    for (const ir::Op& op : e.block().ops) {
      const bool plain = ir::is_pure(op.opcode) && op.regions.empty() && e.type(op.result()).is_scalar();
      if (plain) continue;
      e.loc = op.loc;
      e.fail("unsupported",
             "a combine function may only compute on scalars; move loops, tiles and memory accesses out");
    }
    return parts_of(returned);
  };
}

Handles collect(Emitter& e, Opcode opcode, const Handles& inputs, const ir::Shape& shape,
                std::vector<ir::Attribute> attributes, const Combiner& combine) {
  ir::Block region = combiner_region(e, inputs, combine);
  std::vector<ir::Type> types;
  for (ir::Value input : inputs) types.push_back(e.type(input).with_shape(shape));
  ir::Op& op = e.builder().create(opcode, inputs, types, std::move(attributes));
  op.regions.push_back(std::move(region));
  return op.results;
}

/// Without an axis, reduces them all.
Handles reduce_tiles(Emitter& e, Handles tiles, std::optional<int> axis, bool keep_dims, const Combiner& combine) {
  ir::Shape kept = e.shape(tiles[0]);
  if (axis) {
    kept[*axis] = 1;
  } else {
    std::ranges::fill(kept, 1);
    for (ir::Value& tile : tiles) tile = reshape(e, tile, {e.type(tile).element_count()});
  }
  const int64_t dropped = axis.value_or(0);
  ir::Shape shape = e.shape(tiles[0]);
  shape.erase(shape.begin() + dropped);
  tiles = collect(e, Opcode::Reduce, tiles, shape, {{Attr::Axis, dropped}}, combine);
  if (keep_dims) {
    for (ir::Value& tile : tiles) tile = reshape(e, tile, kept);
  }
  return tiles;
}

std::optional<int> axis_of(Call& call, ir::Value input) {
  if (!call.has("axis")) return std::nullopt;
  return wrap_axis(call.e, call.integer("axis"), call.e.type(input).rank());
}

Value reduce_with(Call& call, ir::Value input, Opcode opcode) {
  return call.result(reduce_tiles(call.e, {input}, axis_of(call, input), call.flag("keep_dims"),
                                  operator_combiner(call.e, opcode))[0]);
}

Handles scan_tiles(Call& call, const Handles& tiles, const Combiner& combine) {
  const ir::Type type = call.e.type(tiles[0]);
  const int64_t axis = wrap_axis(call.e, call.has("axis") ? call.integer("axis") : 0, type.rank());
  std::vector<ir::Attribute> attributes{{Attr::Axis, axis}};
  if (call.flag("reverse")) attributes.push_back({Attr::Reverse, int64_t{1}});
  return collect(call.e, Opcode::Scan, tiles, type.shape, std::move(attributes), combine);
}

/// Narrow integers are summed in 32 bits; floats in their own dtype.
ir::Value widen_for_sum(Call& call, ir::Value input) {
  const DType dtype = call.e.dtype(input);
  if (call.has("dtype")) return cast(call.e, input, call.dtype("dtype"));
  if (is_float(dtype) || bit_width(dtype) >= 32) return input;
  return cast(call.e, input, integer_dtype(32, is_signed_integer(dtype)));
}

ir::Value widen_for_extremum(Emitter& e, ir::Value input) {
  const DType dtype = e.dtype(input);
  return bit_width(dtype) >= 32 ? input : cast(e, input, is_float(dtype) ? DType::F32 : DType::I32);
}

/// The best value and its index. Ties always go to the lowest index, which is also a valid answer when any will do.
Handles reduce_with_indices(Call& call, Opcode better) {
  Emitter& e = call.e;
  const ir::Value input = widen_bf16(e, call.numbers("input"));
  const ir::Type type = e.type(input);
  const std::optional<int> axis = axis_of(call, input);
  const ir::Value indices = axis ? broadcast_to(e, indices_along(e, type.shape, *axis), type.shape)
                                 : reshape(e, indices_along(e, {type.element_count()}, 0), type.shape);
  return reduce_tiles(e, {input, indices}, axis, call.flag("keep_dims"), [&](const Handles& x) {
    const ir::Value tied = compare(e, Opcode::Eq, x[0], x[2]);
    const ir::Value first = bitwise(e, Opcode::And, tied, compare(e, Opcode::Lt, x[1], x[3]));
    const ir::Value wins = bitwise(e, Opcode::Or, compare(e, better, x[0], x[2]), first);
    return Handles{where(e, wins, x[0], x[2]), where(e, wins, x[1], x[3])};
  });
}

template <Opcode kExtremum, Opcode kBetter>
Value reduce_extremum(Call& call) {
  if (call.flag("return_indices")) return wrap_all(call.e, reduce_with_indices(call, kBetter));
  return reduce_with(call, widen_for_extremum(call.e, call.numbers("input")), kExtremum);
}

template <Opcode kBetter>
Value best_index(Call& call) {
  return call.result(reduce_with_indices(call, kBetter)[1]);
}

template <Opcode kOpcode>
Value reduce_bits(Call& call) {
  const ir::Value input = call.numbers("input");
  if (is_float(call.e.dtype(input))) call.reject("input", "integers", call.value("input"), "bitcast it first");
  return reduce_with(call, input, kOpcode);
}

Value sum(Call& call) { return reduce_with(call, widen_for_sum(call, call.numbers("input")), Opcode::Add); }

Value cumulative_sum(Call& call) {
  const ir::Value input = widen_for_sum(call, widen_bf16(call.e, call.numbers("input")));
  return call.result(scan_tiles(call, {input}, operator_combiner(call.e, Opcode::Add))[0]);
}

Value cumulative_product(Call& call) {
  ir::Value input = widen_bf16(call.e, call.numbers("input"));
  if (call.has("dtype")) input = cast(call.e, input, call.dtype("dtype"));
  return call.result(scan_tiles(call, {input}, operator_combiner(call.e, Opcode::Mul))[0]);
}

Handles inputs_of(Call& call) {
  Handles inputs;
  for (const Value& item : call.items("input")) inputs.push_back(to_tensor(call.e, call.operand_of(item, "input")));
  const auto differs = [&](ir::Value input) { return call.e.shape(input) != call.e.shape(inputs[0]); };
  if (inputs.empty() || std::ranges::any_of(inputs, differs)) {
    call.reject("input", "tiles of one shape", call.value("input"), "stretch them with tl.broadcast_to");
  }
  return inputs;
}

Value shaped_like_input(Call& call, const Handles& results) {
  return call.value("input").items() != nullptr ? wrap_all(call.e, results) : call.result(results[0]);
}

Value reduce(Call& call) {
  const Handles inputs = inputs_of(call);
  return shaped_like_input(
      call, reduce_tiles(call.e, inputs, axis_of(call, inputs[0]), call.flag("keep_dims"), user_combiner(call)));
}

Value scan(Call& call) { return shaped_like_input(call, scan_tiles(call, inputs_of(call), user_combiner(call))); }

/// Without keep_dims, the maxima and sums broadcast along the last axes whatever `dim` is. So they do in Triton.
Value softmax(Call& call) {
  Emitter& e = call.e;
  const ir::Value x = widen_for_extremum(e, call.numbers("x"));
  if (!is_float(e.dtype(x))) call.reject("x", "floats", call.value("x"), "convert it with .to(tl.float32)");
  const int axis = wrap_axis(e, call.has("dim") ? call.integer("dim") : 0, e.type(x).rank());
  const auto fold = [&](ir::Value tile, Opcode opcode) {
    return reduce_tiles(e, {tile}, axis, call.flag("keep_dims"), operator_combiner(e, opcode))[0];
  };
  const ir::Value weights = elementwise(e, Opcode::Exp, {subtract(e, x, fold(x, Opcode::Max))});
  return call.result(divide(e, weights, fold(weights, Opcode::Add)));
}

/// Values outside the bins count nowhere.
Value histogram(Call& call) {
  Emitter& e = call.e;
  ir::Value values = call.numbers("input");
  if (e.type(values).rank() != 1 || is_float(e.dtype(values))) {
    call.reject("input", "integers of rank 1", call.value("input"), "use .to() or tl.ravel");
  }
  const ir::Shape bins{call.integer("num_bins")};
  check_shape(e, bins);
  const ir::Shape shape = e.shape(values);
  if (bit_width(e.dtype(values)) == 64)
    values = extremum(e, Opcode::Min, cast(e, values, DType::U64), WideInt{bins[0]});
  values = cast(e, values, DType::I32);
  if (call.has("mask")) {
    if (e.dtype(call.numbers("mask")) != DType::Bool) call.reject("mask", "boolean", call.value("mask"));
    values = where(e, broadcast_to(e, call.numbers("mask"), shape), values, WideInt{-1});
  }
  return call.result(e.emit(Opcode::Histogram, {values}, {DType::I32, bins}));
}

constexpr std::string_view kExtremumSignature =
    "input, axis?, return_indices?, return_indices_tie_break_left?, keep_dims?";

constexpr Builtin kBuiltins[] = {
    {"sum", "input, axis?, keep_dims?, dtype?", sum},
    {"max", kExtremumSignature, reduce_extremum<Opcode::Max, Opcode::Gt>},
    {"min", kExtremumSignature, reduce_extremum<Opcode::Min, Opcode::Lt>},
    {"argmax", "input, axis, tie_break_left?, keep_dims?", best_index<Opcode::Gt>},
    {"argmin", "input, axis, tie_break_left?, keep_dims?", best_index<Opcode::Lt>},
    {"xor_sum", "input, axis?, keep_dims?", reduce_bits<Opcode::Xor>},
    {"reduce_or", "input, axis?, keep_dims?", reduce_bits<Opcode::Or>},
    {"reduce", "input, axis, combine_fn, keep_dims?", reduce},
    {"cumsum", "input, axis?, reverse?, dtype?", cumulative_sum},
    {"cumprod", "input, axis?, reverse?, dtype?", cumulative_product},
    {"associative_scan", "input, axis, combine_fn, reverse?", scan},
    {"softmax", "x, dim?, keep_dims?, ieee_rounding?", softmax},
    {"histogram", "input, num_bins, mask?", histogram},
};

}  // namespace

std::span<const Builtin> collective_builtins() { return kBuiltins; }

}  // namespace tilescope::triton
