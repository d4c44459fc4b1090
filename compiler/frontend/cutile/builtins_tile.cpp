// Making, shaping and converting tiles.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "compiler/frontend/cutile/builtins.h"
#include "compiler/frontend/triton/shapes.h"
#include "compiler/ir/compose.h"

namespace tilescope::cutile {
namespace {

using ir::Opcode;
using python::BinaryOperator;

Value typed(Emitter& e, ir::Value handle, Element element) {
  return python::make_object<Tile>(e, handle, element.format);
}

Value filled(Call& call, const Value& number) {
  const Element element = call.element("dtype");
  const ir::Shape shape = call.shape("shape");
  return typed(call.e, triton::broadcast_to(call.e, convert(call.e, number, element), shape), element);
}

Value full(Call& call) {
  const Value& number = call.numeric("fill_value");
  if (number.is<Tile>() && !number.as<Tile>().shape().empty()) {
    call.reject("fill_value", "a scalar", number, "stretch a tile with ct.broadcast_to");
  }
  return filled(call, number);
}

Value arange(Call& call) {
  Emitter& e = call.e;
  const Element element = call.element("dtype");
  call.integer("size");
  const auto as_wanted = [&](const Value& value) { return typed(e, convert(e, value, element), element); };
  Value line = as_wanted(call.result(triton::indices_along(e, call.shape("size"), 0)));
  if (call.has("step")) line = operate(e, BinaryOperator::Mult, line, as_wanted(call.numeric("step")));
  if (call.has("start")) line = operate(e, BinaryOperator::Add, line, as_wanted(call.numeric("start")));
  return line;
}

void flatten(Call& call, const Value& value, std::span<const int64_t> shape, python::Values& scalars) {
  const bool is_scalar = value.as_number() || (value.is<Tile>() && value.as<Tile>().shape().empty());
  if (shape.empty() ? !is_scalar : value.items() == nullptr || std::ssize(*value.items()) != shape[0]) {
    call.reject("value", "a scalar, or tuples of scalars that are nested evenly", call.value("value"));
  }
  if (shape.empty()) return scalars.push_back(value);
  for (const Value& item : *value.items()) flatten(call, item, shape.subspan(1), scalars);
}

Value astile(Call& call) {
  Emitter& e = call.e;
  const Element element = call.element("dtype");
  ir::Shape shape;
  for (const Value* at = &call.value("value"); at->items() != nullptr; at = &at->items()->front()) {
    shape.push_back(std::ssize(*at->items()));
    if (!std::has_single_bit(at->items()->size())) call.reject("value", "a power of two of items", *at);
  }
  python::Values scalars;
  flatten(call, call.value("value"), shape, scalars);
  const ir::Shape flat{std::ssize(scalars)};
  const ir::Value places = triton::indices_along(e, flat, 0);
  ir::Value result = triton::broadcast_to(e, convert(e, scalars[0], element), flat);
  for (int64_t i = 1; i < flat[0]; ++i) {
    const ir::Value here = compute(e, Opcode::Eq, {places, e.integer(e.type(places), i)});
    result = e.builder().select(here, triton::broadcast_to(e, convert(e, scalars[i], element), flat), result);
  }
  return typed(e, triton::reshape(e, result, shape), element);
}

Value reshape(Call& call) {
  const Tile x = call.tile("x");
  ir::Shape shape = call.integers("shape");
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    triton::check_shape(call.e, shape);
    *open = std::max<int64_t>(1, call.e.type(x.value).element_count() / ir::Type{.shape = shape}.element_count());
  }
  return x.holding(triton::reshape(call.e, x.value, shape));
}

Value item(Call& call) {
  const Tile x = call.tile("x");
  return x.holding(triton::reshape(call.e, x.value, {}));
}

int axis_of(Call& call, std::string_view name, const Tile& x) {
  return triton::wrap_axis(call.e, call.integer(name), static_cast<int>(x.shape().size()));
}

Value permute(Call& call) {
  const Tile x = call.tile("x");
  std::vector<int64_t> order = call.integers("axes");
  for (int64_t& axis : order) axis = triton::wrap_axis(call.e, axis, static_cast<int>(x.shape().size()));
  return x.holding(triton::permute(call.e, x.value, order));
}

Value transpose(Call& call) {
  const Tile x = call.tile("x");
  std::vector<int64_t> order(x.shape().size());
  std::iota(order.begin(), order.end(), 0);
  if (call.has("axis0") || call.has("axis1")) {
    const int first = axis_of(call, "axis0", x);
    std::swap(order[first], order[axis_of(call, "axis1", x)]);
  } else if (order.size() == 2) {
    order = {1, 0};
  } else {
    call.reject("x", "a tile of two axes", call.value("x"), "name the axes to swap");
  }
  return x.holding(triton::permute(call.e, x.value, order));
}

Value expand_dims(Call& call) {
  const Tile x = call.tile("x");
  const int axis = triton::wrap_axis(call.e, call.integer("axis"), static_cast<int>(x.shape().size()) + 1);
  return x.holding(triton::expand_dims(call.e, x.value, axis));
}

Value broadcast_to(Call& call) {
  const Tile x = call.tile("x");
  return x.holding(triton::broadcast_to(call.e, x.value, call.shape("shape")));
}

Value cat(Call& call) {
  const python::Values tiles = call.items("tiles");
  if (tiles.empty() || tiles.size() > 2 || !tiles[0].is<Tile>() || !same_type(call.e, tiles[0], tiles.back())) {
    call.reject("tiles", "two tiles of one shape and dtype", call.value("tiles"));
  }
  const Tile& first = tiles[0].as<Tile>();
  const int axis = axis_of(call, "axis", first);
  if (tiles.size() == 1) return tiles[0];
  ir::Builder build = call.e.builder();
  const ir::Value both = ir::concatenate(build, first.value, tiles[1].as<Tile>().value, axis);
  triton::check_shape(call.e, call.e.shape(both));
  return first.holding(both);
}

/// The part of a tile that extract and insert name.
struct Part {
  ir::Shape shape;
  Handles index;
};

Part part_of(Call& call, const Tile& x, const ir::Shape& shape) {
  const ir::Shape& whole = x.shape();
  Part part{shape.empty() ? ir::Shape(whole.size(), 1) : shape};
  if (!std::ranges::equal(part.shape, whole, std::less_equal())) {
    call.e.fail("shape", fmt::format("a tile of shape {} does not divide into parts of shape {}; give an extent for "
                                     "each axis, none larger than the tile's",
                                     describe(whole), describe(shape)));
  }
  for (const Value& entry : call.indices("index", whole.size())) {
    const int64_t count = whole[part.index.size()] / part.shape[part.index.size()];
    const int64_t constant =
        call.e.integer_of(part.index.emplace_back(call.index_of(entry, "index", DType::I32))).value_or(0);
    if (constant < 0 || constant >= count) {
      call.reject("index", fmt::format("from 0 to {}", count - 1), entry, "it counts parts, not elements");
    }
  }
  return part;
}

Value extract(Call& call) {
  const Tile x = call.tile("x");
  const ir::Shape shape = call.shape("shape");
  const Part part = part_of(call, x, shape);
  ir::Builder build = call.e.builder();
  ir::Value result = x.value;
  for (int axis = 0; axis < std::ssize(part.shape); ++axis) {
    const std::optional<int64_t> constant = call.e.integer_of(part.index[axis]);
    result = constant ? ir::extract(build, result, axis, part.shape[axis], *constant)
                      : ir::extract(build, result, axis, part.shape[axis], part.index[axis]);
  }
  return x.holding(triton::reshape(call.e, result, shape));
}

Value insert(Call& call) {
  Emitter& e = call.e;
  const Tile x = call.tile("x");
  const Tile value = call.tile("value");
  if (value.element() != x.element()) call.reject("value", cutile_name(x.element()), call.value("value"));
  const Part part = part_of(call, x, value.shape());
  ir::Shape once;
  ir::Shape repeated;
  Value chosen = true;
  for (int axis = 0; axis < std::ssize(part.shape); ++axis) {
    once.insert(once.end(), {1, part.shape[axis]});
    repeated.insert(repeated.end(), {x.shape()[axis] / part.shape[axis], part.shape[axis]});
    const Value places = call.result(triton::indices_along(e, x.shape(), axis));
    const Value parts = operate(e, BinaryOperator::FloorDiv, places, part.shape[axis]);
    chosen = operate(e, BinaryOperator::BitAnd, chosen,
                     python::compare(python::CompareOperator::Eq, parts, call.result(part.index[axis])));
  }
  const ir::Value copies =
      triton::reshape(e, triton::broadcast_to(e, triton::reshape(e, value.value, once), repeated), x.shape());
  const ir::Value mask = triton::broadcast_to(e, convert(e, chosen, {DType::Bool}), x.shape());
  return x.holding(e.builder().select(mask, copies, x.value));
}

Value astype(Call& call) {
  const Element target = call.element("dtype");
  const Value& x = call.numeric("x");
  const std::string mode = call.member("rounding_mode", "RoundingMode", {"RN", "RZ", "RM", "RP", "RA"});
  if (!mode.empty() && target != kExponent && !(is_float(element_of(call.e, x).dtype) && is_float(target.dtype))) {
    call.e.fail("argument", "`rounding_mode` is only for conversions between floats; drop it");
  }
  if (!mode.empty() && mode != "RN" && (mode != "RZ" || is_fp8(target.dtype))) {
    call.fail_unsupported(fmt::format("to {} with RoundingMode.{}", cutile_name(target), mode));
  }
  return typed(call.e, convert(call.e, x, target, mode == "RZ" ? Rounding::TowardZero : Rounding::NearestEven), target);
}

Value reinterpreted(Call& call, ir::Value bits, Element target) {
  if (call.e.dtype(bits) == DType::Bool || target.dtype == DType::Bool) {
    call.e.fail("type", fmt::format("{} does not work on bool_; convert with ct.astype", call.function()));
  }
  return typed(call.e, triton::bitcast(call.e, bits, {target.dtype}), target);
}

ir::Value stored_bits(Call& call) {
  const Tile x = call.tile("x");
  return x.element() == kTFloat32 ? convert(call.e, call.value("x"), {DType::F32}) : x.value;
}

Value bitcast(Call& call) { return reinterpreted(call, stored_bits(call), call.element("dtype")); }

Value pack_to_bytes(Call& call) {
  Emitter& e = call.e;
  const Tile x = call.tile("x");
  const DType word = triton::integer_dtype(bit_width(x.element().dtype), false);
  const ir::Shape shape{e.type(x.value).element_count(), byte_size(word)};
  const Value words = reinterpreted(call, triton::reshape(e, stored_bits(call), {shape[0], 1}), {word});
  const Value places = call.result(triton::cast(e, triton::indices_along(e, shape, 1), word));
  const Value bytes = operate(e, BinaryOperator::RShift, words, operate(e, BinaryOperator::Mult, places, 8));
  return call.result(triton::reshape(e, convert(e, bytes, {DType::U8}), {shape[0] * shape[1]}));
}

Value unpack_from_bytes(Call& call) {
  Emitter& e = call.e;
  const Tile x = call.tile("x");
  const Element target = call.element("dtype");
  const DType word = triton::integer_dtype(bit_width(target.dtype), false);
  if (x.element() != Element{DType::U8} || x.shape().size() != 1 || x.shape()[0] < byte_size(word)) {
    call.reject("x", "a 1-D tile of uint8 with whole elements in it", call.value("x"));
  }
  const int64_t count = x.shape()[0] / byte_size(word);
  ir::Value words = triton::reshape(e, triton::cast(e, x.value, word), {count, byte_size(word)});
  ir::Builder build = e.builder();
  while (e.shape(words)[1] > 1) {
    const int64_t distance = 4 * e.shape(words)[1];
    const ir::Value low = ir::half_of(build, words, 1, false);
    const ir::Value high = ir::half_of(build, words, 1, true);
    words = build.binary(Opcode::Or, low, build.binary(Opcode::Shl, high, e.integer(e.type(high), distance)));
  }
  return reinterpreted(call, triton::reshape(e, words, {count}), target);
}

constexpr Builtin kBuiltins[] = {
    {"full", "shape, fill_value, dtype", full},
    {"zeros", "shape, dtype", [](Call& call) { return filled(call, 0); }},
    {"ones", "shape, dtype", [](Call& call) { return filled(call, 1); }},
    {"arange", "size, *, dtype, start?, step?", arange},
    {"astile", "value, *, dtype", astile},
    {"reshape", "x, shape", reshape},
    {"permute", "x, axes", permute},
    {"transpose", "x, axis0?, axis1?", transpose},
    {"expand_dims", "x, axis", expand_dims},
    {"broadcast_to", "x, shape", broadcast_to},
    {"cat", "tiles, axis", cat},
    {"extract", "x, index, shape", extract},
    {"insert", "x, index, value", insert},
    {"astype", "x, dtype, *, rounding_mode?", astype},
    {"bitcast", "x, dtype", bitcast},
    {"pack_to_bytes", "x", pack_to_bytes},
    {"unpack_from_bytes", "x, dtype", unpack_from_bytes},
    {"tile.item", "x", item},
    {"tile.reshape", "x, shape", reshape},
    {"tile.permute", "x, axes", permute},
    {"tile.transpose", "x, axis0?, axis1?", transpose},
    {"tile.extract", "x, index, shape", extract},
    {"tile.insert", "x, index, value", insert},
    {"tile.astype", "x, dtype, *, rounding_mode?", astype},
};

}  // namespace

std::span<const Builtin> tile_builtins() { return kBuiltins; }

}  // namespace tilescope::cutile
