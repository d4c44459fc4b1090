// Reductions, scans and matrix products.

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "compiler/frontend/cutile/builtins.h"
#include "compiler/frontend/triton/shapes.h"

namespace tilescope::cutile {
namespace {

using ir::Attr;
using ir::Opcode;
using python::Values;
/// Takes (left..., right...) and gives their combination.
using Combiner = std::function<Values(const Values&)>;

/// `tiles` have one shape, and the results have `shape`.
Values collect(Call& call, Opcode opcode, Values tiles, const ir::Shape& shape, std::vector<ir::Attribute> attributes,
               const Combiner& combine) {
  Emitter& e = call.e;
  ir::Block region;
  {
    const triton::InRegion inside(e, region);
    const Override combining(e.in_combiner, true);
    Values scalars;
    for (size_t i = 0; i < 2 * tiles.size(); ++i) {
      const Tile& tile = tiles[i % tiles.size()].as<Tile>();
      scalars.push_back(tile.holding(region.arguments.emplace_back(e.kernel().add_value({tile.element().dtype}))));
    }
    Handles yielded;
    const Values results = combine(scalars);
    if (results.size() != tiles.size())
      call.reject("func", "a function with one result for each tile", call.value("func"));
    for (const Value& result : results) {
      yielded.push_back(convert_implicitly(e, result, element_of(e, tiles[yielded.size()]), "the function's result"));
    }
    const auto is_outer_tile = [&](ir::Value value) { return !e.type(value).is_scalar(); };
    for (const ir::Op& op : region.ops) {
      if (ir::is_pure(op.opcode) && op.regions.empty() && std::ranges::none_of(op.results, is_outer_tile)) continue;
      e.loc = op.loc;
      e.fail("unsupported",
             "a combine function may only compute on scalars; move loops, tiles and memory accesses out");
    }
    if (std::ranges::any_of(yielded, is_outer_tile)) call.reject("func", "a function of scalars", call.value("func"));
    e.yield(region, std::move(yielded));
  }
  const Handles inputs = triton::parts_of(Value::tuple(tiles));
  std::vector<ir::Type> types;
  for (ir::Value input : inputs) types.push_back(e.type(input).with_shape(shape));
  ir::Op& op = e.builder().create(opcode, inputs, types, std::move(attributes));
  op.regions.push_back(std::move(region));
  for (size_t i = 0; i < tiles.size(); ++i) tiles[i] = tiles[i].as<Tile>().holding(op.results[i]);
  return tiles;
}

Values reshaped(Emitter& e, Values tiles, const ir::Shape& shape) {
  for (Value& tile : tiles) tile = tile.as<Tile>().holding(triton::reshape(e, tile.as<Tile>().value, shape));
  return tiles;
}

/// Over the call's `axis`, which may be several, or None for all.
Values reduce_tiles(Call& call, const Values& inputs, const Combiner& combine) {
  Emitter& e = call.e;
  Values tiles = inputs;
  ir::Shape shape = tiles[0].as<Tile>().shape();
  ir::Shape kept = shape;
  std::vector<int64_t> axes{0};
  if (call.has("axis")) {
    axes = call.integers("axis");
    for (int64_t& axis : axes) kept[axis = triton::wrap_axis(e, axis, static_cast<int>(shape.size()))] = 1;
    std::ranges::sort(axes, std::greater());
    if (std::ranges::adjacent_find(axes) != axes.end()) call.reject("axis", "distinct axes", call.value("axis"));
  } else {
    std::ranges::fill(kept, 1);
    shape = {ir::Type{.shape = shape}.element_count()};
    tiles = reshaped(e, std::move(tiles), shape);
  }
  for (int64_t axis : axes) {
    shape.erase(shape.begin() + axis);
    tiles = collect(call, Opcode::Reduce, std::move(tiles), shape, {{Attr::Axis, axis}}, combine);
  }
  return reshaped(e, std::move(tiles), call.flag("keepdims") ? kept : shape);
}

Values scan_tiles(Call& call, const Values& tiles, const Combiner& combine) {
  const ir::Shape& shape = tiles[0].as<Tile>().shape();
  const int64_t axis = triton::wrap_axis(call.e, call.has("axis") ? call.integer("axis") : 0, std::ssize(shape));
  std::vector<ir::Attribute> attributes{{Attr::Axis, axis}};
  if (call.flag("reverse")) attributes.push_back({Attr::Reverse, int64_t{1}});
  return collect(call, Opcode::Scan, tiles, shape, std::move(attributes), combine);
}

/// Bools count as int32; all else keeps its dtype.
Value counted(Call& call) {
  const Tile x = call.tile("x");
  return x.element().dtype == DType::Bool ? call.result(triton::cast(call.e, x.value, DType::I32)) : x.holding(x.value);
}

/// Combines with the elementwise builtin `name`, and hands it the call's `option`.
Combiner builtin_combiner(Call& call, std::string_view name, const char* option) {
  return [&call, name, option](const Values& pair) {
    return Values{call_builtin(call.e, name, {pair, {{option, call.value(option)}}})};
  };
}

Value reduce_with(Call& call, std::string_view name, const char* option) {
  return reduce_tiles(call, {counted(call)}, builtin_combiner(call, name, option))[0];
}

Value scan_with(Call& call, std::string_view name) {
  return scan_tiles(call, {counted(call)}, builtin_combiner(call, name, "rounding_mode"))[0];
}

/// Ties go to the lowest index. A NaN loses to every number, unless it is to propagate.
template <Opcode kBetter>
Value best_index(Call& call) {
  Emitter& e = call.e;
  const Value x = counted(call);
  const ir::Type type = e.type(x.as<Tile>().value);
  const ir::Value indices =
      call.has("axis")
          ? triton::broadcast_to(
                e, triton::indices_along(e, type.shape, triton::wrap_axis(e, call.integer("axis"), type.rank())),
                type.shape)
          : triton::reshape(e, triton::indices_along(e, {type.element_count()}, 0), type.shape);
  return reduce_tiles(call, {x, call.result(indices)}, [&](const Values& scalars) {
    const Handles v = triton::parts_of(Value::tuple(scalars));
    const auto emit = [&](Opcode opcode, ir::Value a, ir::Value b) { return compute(e, opcode, {a, b}); };
    const ir::Value is_first = emit(Opcode::Lt, v[1], v[3]);
    const ir::Value wins_tie = emit(Opcode::And, emit(Opcode::Eq, v[0], v[2]), is_first);
    ir::Value wins = emit(Opcode::Or, emit(kBetter, v[0], v[2]), wins_tie);
    if (is_float(type.dtype)) {
      const ir::Value left_nan = emit(Opcode::Ne, v[0], v[0]);
      const ir::Value right_nan = emit(Opcode::Ne, v[2], v[2]);
      const ir::Value favoured = call.flag("propagate_nan") ? left_nan : right_nan;
      wins = emit(Opcode::Or, wins, e.builder().select(emit(Opcode::And, left_nan, right_nan), is_first, favoured));
    }
    return Values{scalars[0].as<Tile>().holding(e.builder().select(wins, v[0], v[2])),
                  call.result(e.builder().select(wins, v[1], v[3]))};
  })[1];
}

/// The identity is not needed, since no tile is empty.
template <Values (*kCollect)(Call&, const Values&, const Combiner&)>
Value with_function(Call& call) {
  Emitter& e = call.e;
  Values tiles = call.items("x");
  if (tiles.empty() || !std::ranges::all_of(tiles, &Value::is<Tile>)) call.reject("x", "tiles", call.value("x"));
  if (call.items("identity").size() != tiles.size())
    call.reject("identity", "one for each tile", call.value("identity"));
  Handles handles = triton::parts_of(Value::tuple(tiles));
  std::vector<ir::Value*> stretched;
  for (ir::Value& handle : handles) stretched.push_back(&handle);
  triton::broadcast_together(e, stretched);
  for (size_t i = 0; i < tiles.size(); ++i) tiles[i] = tiles[i].as<Tile>().holding(handles[i]);
  const Values results = kCollect(call, tiles, [&](const Values& scalars) {
    const Value result = call_anything(e, call.value("func"), {scalars});
    return result.items() != nullptr ? *result.items() : Values{result};
  });
  return call.value("x").items() != nullptr ? Value::tuple(results) : results[0];
}

/// The accumulators that operands of this dtype may have, the default first.
std::vector<DType> accumulators_for(Element operands) {
  if (operands == kExponent) return {};
  if (operands.dtype == DType::F16 || is_fp8(operands.dtype)) return {DType::F16, DType::F32};
  if (is_float(operands.dtype)) return {operands.dtype == DType::F64 ? DType::F64 : DType::F32};
  return bit_width(operands.dtype) == 8 ? std::vector{DType::I32} : std::vector<DType>{};
}

/// `x @ y + acc`, with the batch axes broadcast. Without `acc`, the sums start at zero, in `dtype`.
ir::Value multiply(Call& call, ir::Value x, ir::Value y, std::optional<ir::Value> acc, DType dtype, bool is_tf32,
                   bool is_coarse = false) {
  Emitter& e = call.e;
  const ir::Shape a = e.shape(x);
  const ir::Shape b = e.shape(y);
  if (a.size() < 2 || b.size() < 2 || a.back() != b[b.size() - 2]) {
    e.fail("shape", fmt::format("{} multiplies [..., M, K] by [..., K, N], not {} by {}; transpose or reshape one",
                                call.function(), describe(a), describe(b)));
  }
  ir::Value left_batch = e.integer({DType::Bool, {a.begin(), a.end() - 2}}, 0);
  ir::Value right_batch = e.integer({DType::Bool, {b.begin(), b.end() - 2}}, 0);
  triton::broadcast_together(e, {&left_batch, &right_batch});
  const ir::Type batch = e.type(left_batch);
  const auto batched = [&](int64_t rows, int64_t columns) {
    ir::Shape shape = batch.shape;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const ir::Type result{dtype, batched(a[a.size() - 2], b.back())};
  triton::check_shape(e, result.shape);
  if (acc && e.shape(*acc) != result.shape) call.reject("acc", "of shape " + describe(result.shape), call.value("acc"));
  Handles operands{x, y, acc ? *acc : e.integer(result, 0)};
  for (ir::Value& operand : operands) {
    ir::Shape matrix(e.shape(operand).end() - 2, e.shape(operand).end());
    operand = triton::broadcast_to(e, operand, batched(matrix[0], matrix[1]));
    if (batch.element_count() > 1) matrix.insert(matrix.begin(), batch.element_count());
    operand = triton::reshape(e, operand, matrix);
  }
  std::vector<ir::Attribute> attributes;
  if (e.dtype(x) == DType::F32) attributes.push_back({Attr::Precision, is_tf32 ? "tf32" : "ieee"});
  if (is_fp8(e.dtype(x)) && acc && !is_coarse) attributes.push_back({Attr::Precision, "ieee"});
  return triton::reshape(e, e.emit(Opcode::Dot, operands, e.type(operands[2]), std::move(attributes)), result.shape);
}

Value mma(Call& call) {
  const Tile x = call.tile("x");
  const Tile y = call.tile("y");
  const Tile acc = call.tile("acc");
  const std::vector<DType> accumulators = accumulators_for(x.element());
  const bool are_bytes = accumulators == std::vector{DType::I32} && accumulators_for(y.element()) == accumulators;
  if (accumulators.empty() || (x.element() != y.element() && !are_bytes)) {
    call.e.fail("type", fmt::format("ct.mma needs two tiles of one float dtype, or of 8-bit integers, not {} and {}; "
                                    "convert with ct.astype",
                                    cutile_name(x.element()), cutile_name(y.element())));
  }
  if (acc.element().is_restricted() || std::ranges::count(accumulators, acc.element().dtype) == 0) {
    call.reject("acc",
                fmt::format("{} for operands of {}", cutile_name({accumulators.back()}), cutile_name(x.element())),
                call.value("acc"));
  }
  return call.result(multiply(call, x.value, y.value, acc.value, acc.element().dtype, x.element() == kTFloat32,
                              call.flag("use_fast_acc")));
}

Value matmul(Call& call) {
  Emitter& e = call.e;
  const Element element = common_element(e, call.numeric("x"), call.numeric("y"), Domain::Any);
  const std::vector<DType> accumulators = accumulators_for(element);
  if (accumulators.empty()) call.reject("x", "floats or 8-bit integers", call.value("x"), "convert with ct.astype");
  ir::Value x = convert(e, call.value("x"), element);
  ir::Value y = convert(e, call.value("y"), element);
  const bool is_row = e.type(x).rank() == 1;
  const bool is_column = e.type(y).rank() == 1;
  if (is_row) x = triton::expand_dims(e, x, 0);
  if (is_column) y = triton::expand_dims(e, y, 1);
  const ir::Value product = multiply(call, x, y, std::nullopt, accumulators[0], element == kTFloat32);
  ir::Shape shape = e.shape(product);
  if (is_row) shape.erase(shape.end() - 2);
  if (is_column) shape.pop_back();
  return python::make_object<Tile>(e, convert(e, call.result(triton::reshape(e, product, shape)), element),
                                   element.format);
}

/// An fp8 operand times its scales, which is exact in tfloat32. `from_end` is 1 or 2, and counts to its K axis.
ir::Value apply_scales(Call& call, const std::string& name, size_t from_end) {
  constexpr int64_t kBlock = 32;
  Emitter& e = call.e;
  const Tile values = call.tile(name);
  const Tile scales = call.tile(name + "_scale");
  if (!is_fp8(values.element().dtype) || values.shape().size() < 2)
    call.reject(name, "a matrix of fp8", call.value(name));
  const size_t axis = values.shape().size() - from_end;
  ir::Shape shape = values.shape();
  shape[axis] /= kBlock;
  if (scales.element() != kExponent || scales.shape() != shape) {
    call.reject(name + "_scale", fmt::format("a float8_e8m0fnu for every {} elements along K", kBlock),
                call.value(name + "_scale"));
  }
  ir::Value factors = triton::expand_dims(e, convert(e, call.value(name + "_scale"), {DType::F32}), axis + 1);
  shape.insert(shape.begin() + axis + 1, kBlock);
  factors = triton::reshape(e, triton::broadcast_to(e, factors, shape), values.shape());
  return compute(e, Opcode::Mul, {triton::cast(e, values.value, DType::F32), factors});
}

Value mma_scaled(Call& call) {
  const ir::Value x = apply_scales(call, "x", 1);
  const ir::Value y = apply_scales(call, "y", 2);
  const Tile acc = call.tile("acc");
  if (acc.element() != Element{DType::F32}) call.reject("acc", "float32", call.value("acc"));
  return call.result(multiply(call, x, y, acc.value, DType::F32, true));
}

constexpr std::string_view kSum = "x, axis?, *, keepdims?, rounding_mode?, flush_to_zero?";
constexpr std::string_view kExtremum = "x, axis?, *, keepdims?, flush_to_zero?, propagate_nan?";
constexpr std::string_view kIndex = "x, axis?, *, keepdims?, propagate_nan?";
constexpr std::string_view kScan = "x, axis?, *, reverse?, rounding_mode?, flush_to_zero?";

constexpr Builtin kBuiltins[] = {
    {"sum", kSum, [](Call& call) { return reduce_with(call, "add", "rounding_mode"); }},
    {"prod", kSum, [](Call& call) { return reduce_with(call, "mul", "rounding_mode"); }},
    {"max", kExtremum, [](Call& call) { return reduce_with(call, "maximum", "propagate_nan"); }},
    {"min", kExtremum, [](Call& call) { return reduce_with(call, "minimum", "propagate_nan"); }},
    {"argmax", kIndex, best_index<Opcode::Gt>},
    {"argmin", kIndex, best_index<Opcode::Lt>},
    {"reduce", "x, axis, func, identity, *, keepdims?", with_function<reduce_tiles>},
    {"cumsum", kScan, [](Call& call) { return scan_with(call, "add"); }},
    {"cumprod", kScan, [](Call& call) { return scan_with(call, "mul"); }},
    {"scan", "x, axis, func, identity, *, reverse?", with_function<scan_tiles>},
    {"mma", "x, y, acc, *, use_fast_acc?", mma},
    {"matmul", "x, y", matmul},
    {"mma_scaled", "x, x_scale, y, y_scale, acc", mma_scaled},
};

}  // namespace

std::span<const Builtin> collective_builtins() { return kBuiltins; }

}  // namespace tilescope::cutile
