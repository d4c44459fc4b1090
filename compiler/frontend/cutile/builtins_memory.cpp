// Arrays and their views: loads, stores, gathers, scatters and atomics.

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "compiler/frontend/cutile/builtins.h"
#include "compiler/frontend/triton/shapes.h"
#include "compiler/frontend/triton/windows.h"

namespace tilescope::cutile {
namespace {

using ir::Attr;
using ir::Opcode;
using python::BinaryOperator;
using triton::Addresses;
using triton::Window;
using Attributes = std::vector<ir::Attribute>;
using View = Array::View;

const Attributes kOverlaps{{Attr::Overlaps, int64_t{1}}};
const ir::Attribute kUndetermined{Attr::Padding, "undetermined"};

Padding padding_of(Call& call, DType dtype) {
  const std::string mode =
      call.member("padding_mode", "PaddingMode", {"UNDETERMINED", "ZERO", "NEG_ZERO", "NAN", "POS_INF", "NEG_INF"});
  if (mode.empty() || mode == "UNDETERMINED") return Padding::Undetermined;
  if (mode == "ZERO") return Padding::Zero;
  if (!is_float(dtype) || (mode.ends_with("INF") && !float_format(dtype).has_infinity)) {
    call.e.fail("type", fmt::format("{} has no {} to pad with; use PaddingMode.ZERO", cutile_name({dtype}), mode));
  }
  if (mode.ends_with("INF")) return mode == "POS_INF" ? Padding::Infinity : Padding::NegativeInfinity;
  return mode == "NAN" ? Padding::Nan : Padding::NegativeZero;
}

ir::Value padding_tile(Emitter& e, Padding padding, const ir::Type& type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr double kValues[] = {0.0, -0.0, std::numeric_limits<double>::quiet_NaN(), kInfinity, -kInfinity};
  return padding == Padding::Zero ? e.integer(type, 0) : e.floating(type, kValues[static_cast<size_t>(padding)]);
}

/// An atomic's attributes. Empty for a weak access.
Attributes ordering_of(Call& call, std::initializer_list<std::string_view> orders, std::string_view usual) {
  std::string order = call.member("memory_order", "MemoryOrder", orders);
  const std::string scope = call.member("memory_scope", "MemoryScope", {"NONE", "BLOCK", "CLUSTER", "DEVICE", "SYS"});
  if (order.empty()) order = usual;
  if (order == "WEAK") return {};
  if (scope == "NONE" || (scope.empty() && usual == "WEAK")) {
    call.e.fail("argument", fmt::format("MemoryOrder.{} needs a `memory_scope`, such as ct.MemoryScope.DEVICE", order));
  }
  for (char& letter : order) letter = letter == '_' ? letter : static_cast<char>(letter - 'A' + 'a');
  return {{Attr::Semantics, order}, {Attr::Scope, scope == "BLOCK" ? "cta" : scope == "SYS" ? "sys" : "gpu"}};
}

Attributes atomic_ordering(Call& call) {
  return ordering_of(call, {"RELAXED", "ACQUIRE", "RELEASE", "ACQ_REL"}, "ACQ_REL");
}

ir::Value emit_atomic(Emitter& e, const std::string& kind, const Addresses& at, ir::Value value, Attributes ordering) {
  ordering.insert(ordering.begin(), {Attr::Kind, kind});
  return e.emit(Opcode::Atomic, {at.pointers, value, at.inside}, e.type(value), std::move(ordering));
}

// Accesses by tile.

/// The array with its axes in the call's `order`.
Array ordered_array(Call& call) {
  Array array = call.array("array");
  std::vector<int64_t> axes(array.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::vector<int64_t> order = axes;
  if (const auto* letter = call.value("order").get_if<std::string>()) {
    if (*letter != "C" && *letter != "F") call.reject("order", "'C', 'F' or a permutation", call.value("order"));
    if (*letter == "F") std::ranges::reverse(order);
  } else if (call.has("order")) {
    order = call.integers("order");
    for (int64_t& axis : order) axis += axis < 0 ? std::ssize(axes) : 0;
    if (!std::ranges::is_permutation(order, axes)) {
      call.reject("order", "a permutation of " + describe(axes), call.value("order"));
    }
  }
  for (size_t i = 0; i < order.size(); ++i) {
    array.extents[i] = call.array("array").extents[order[i]];
    array.strides[i] = call.array("array").strides[order[i]];
  }
  return array;
}

Array tiled(Call& call, Array array, const ir::Shape& shape) {
  if (!shape.empty() && shape.size() != array.rank()) {
    call.e.fail("shape", fmt::format("a tile of shape {} does not suit a {}; give it one extent for each axis",
                                     describe(shape), array.repr()));
  }
  array.view = View::Tiled;
  array.tiling = {shape, shape.empty() ? ir::Shape(array.rank(), 1) : shape};
  return array;
}

Window window_at(Call& call, const Array& view) {
  Emitter& e = call.e;
  Window window{.base = view.base, .block = view.tiling.shape};
  window.block.resize(view.rank(), 1);
  const python::Values index = call.indices("index", view.rank());
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    const Value place = call.result(triton::cast(e, call.index_of(index[axis], "index", view.index_dtype), DType::I64));
    window.extents.push_back(convert(e, view.extents[axis], {DType::I64}));
    window.strides.push_back(convert(e, view.strides[axis], {DType::I64}));
    window.offsets.push_back(
        convert(e, operate(e, BinaryOperator::Mult, place, view.tiling.steps[axis]), {DType::I64}));
  }
  return window;
}

Addresses addresses_in(Emitter& e, const Window& window) {
  Addresses at = triton::addresses_of(e, window);
  triton::broadcast_together(e, {&at.pointers, &at.inside});
  return at;
}

std::vector<int64_t> checked_axes(Call& call, const Window& window) {
  return call.flag("check_bounds", true) ? triton::all_axes(window) : std::vector<int64_t>{};
}

/// An ordered load or store is made of atomics on the elements' bits. A load is given no value.
ir::Value access_in_order(Call& call, const Window& window, std::optional<ir::Value> value, Attributes ordering) {
  Emitter& e = call.e;
  const DType dtype = e.dtype(window.base);
  if (bit_width(dtype) < 32) call.fail_unsupported("with a `memory_order`, on elements of under 32 bits,");
  const ir::Type bits{triton::integer_dtype(bit_width(dtype), false), window.block};
  Addresses at = addresses_in(e, window);
  at.pointers = triton::cast(e, at.pointers, {bits.dtype, {}, true});
  const ir::Value operand = value ? triton::bitcast(e, *value, bits) : e.integer(bits, 0);
  return triton::bitcast(e, emit_atomic(e, value ? "exch" : "or", at, operand, std::move(ordering)), {dtype});
}

Value load_tile(Call& call, const Array& view, const Attributes& ordering = {}) {
  Emitter& e = call.e;
  Window window = window_at(call, view);
  const Padding padding = view.tiling.padding;
  window.pads_with_nan = padding == Padding::Nan;
  ir::Value tile{};
  if (!ordering.empty()) {
    tile = access_in_order(call, window, std::nullopt, ordering);
  } else if (view.rank() == 0) {
    tile = e.emit(Opcode::Load, {view.base}, {view.dtype()});
  } else {
    Attributes attributes = kOverlaps;
    if (padding == Padding::Undetermined) attributes.push_back(kUndetermined);
    tile = triton::load_window(e, window, checked_axes(call, window), std::move(attributes));
  }
  if (padding != Padding::Zero && padding != Padding::Undetermined && (!window.pads_with_nan || !ordering.empty())) {
    const ir::Value inside = addresses_in(e, window).inside;
    tile = e.builder().select(inside, tile, padding_tile(e, padding, e.type(tile)));
  }
  return call.result(triton::reshape(e, tile, view.tiling.shape));
}

/// The call's argument `name`, as it is to be written to a tile of the view.
ir::Value written_tile(Call& call, std::string_view name, const Array& view, const Window& window) {
  const ir::Value value = convert_implicitly(call.e, call.numeric(name), {view.dtype()}, "the value written");
  return triton::broadcast_to(call.e, value, window.block);
}

Value store_tile(Call& call, const Array& view, const Attributes& ordering = {}) {
  const Window window = window_at(call, view);
  const ir::Value tile = written_tile(call, "tile", view, window);
  if (!ordering.empty()) {
    access_in_order(call, window, tile, ordering);
  } else if (view.rank() == 0) {
    call.e.builder().create(Opcode::Store, {view.base, tile});
  } else {
    triton::store_window(call.e, window, tile, checked_axes(call, window), kOverlaps);
  }
  return {};
}

Value load(Call& call) {
  Array view = tiled(call, ordered_array(call), call.shape("shape"));
  view.tiling.padding = padding_of(call, view.dtype());
  return load_tile(call, view, ordering_of(call, {"WEAK", "RELAXED", "ACQUIRE"}, "WEAK"));
}

Value store(Call& call) {
  const Array view = tiled(call, ordered_array(call), call.tile("tile").shape());
  return store_tile(call, view, ordering_of(call, {"WEAK", "RELAXED", "RELEASE"}, "WEAK"));
}

Value count_tiles(Call& call, const Array& view) {
  const int axis = triton::wrap_axis(call.e, call.integer("axis"), static_cast<int>(view.rank()));
  return call.result(convert(call.e, divide_up(call.e, view.extents[axis], view.tiling.steps[axis]), {DType::I32}));
}

Value tiled_view(Call& call) {
  Array view = tiled(call, call.array("array"), call.shape("tile_shape"));
  view.tiling.padding = padding_of(call, view.dtype());
  if (call.has("traversal_steps")) {
    const std::vector<int64_t>& steps = view.tiling.steps = call.integers("traversal_steps");
    if (steps.size() != view.rank() || std::ranges::any_of(steps, [](int64_t step) { return step <= 0; })) {
      call.reject("traversal_steps", "a positive integer for each axis", call.value("traversal_steps"));
    }
  }
  return python::make_object<Array>(std::move(view));
}

Value slice(Call& call) {
  Emitter& e = call.e;
  Array array = call.array("array");
  const int axis = triton::wrap_axis(e, call.integer("axis"), static_cast<int>(array.rank()));
  const auto wide = [&](std::string_view name) {
    if (call.value(name).as_integer().value_or(0) < 0) call.reject(name, "zero or more", call.value(name));
    return call.index_of(call.value(name), name, DType::I64);
  };
  const ir::Value start = wide("start");
  const ir::Value extent = compute(e, Opcode::Sub, {wide("stop"), start});
  const ir::Value distance = compute(e, Opcode::Mul, {start, convert(e, array.strides[axis], {DType::I64})});
  array.base = e.emit(Opcode::AddPtr, {array.base, distance}, e.type(array.base));
  array.extents[axis] = call.result(triton::cast(e, extent, array.index_dtype));
  return python::make_object<Array>(std::move(array));
}

Value raw_memory(Call& call) {
  Array array = call.array("array");
  array.view = View::Raw;
  return python::make_object<Array>(std::move(array));
}

// Accesses by element.

Addresses address_elements(Emitter& e, const Array& array, const python::Values& indices, bool check_bounds) {
  Addresses at{array.base, e.integer({DType::Bool}, 1)};
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const Value index = make_tile(e, convert(e, indices[axis], {DType::I64}));
    ir::Value distance = convert(e, operate(e, BinaryOperator::Mult, index, array.strides[axis]), {DType::I64});
    triton::broadcast_together(e, {&at.pointers, &distance});
    at.pointers = e.emit(Opcode::AddPtr, {at.pointers, distance}, e.type(at.pointers));
    if (!check_bounds) continue;
    // As unsigned numbers, negative indices are past the end too.
    const ir::Value place = convert(e, index, {DType::U64});
    const ir::Value extent = triton::broadcast_to(e, convert(e, array.extents[axis], {DType::U64}), e.shape(place));
    ir::Value inside = compute(e, Opcode::Lt, {place, extent});
    triton::broadcast_together(e, {&at.inside, &inside});
    at.inside = axis == 0 ? inside : compute(e, Opcode::And, {at.inside, inside});
  }
  at.inside = triton::broadcast_to(e, at.inside, e.shape(at.pointers));
  return at;
}

Addresses masked(Call& call, Addresses at) {
  if (!call.has("mask")) return at;
  const Tile mask = call.tile("mask");
  if (mask.element().dtype != DType::Bool) call.reject("mask", "boolean", call.value("mask"), "compare it with zero");
  at.inside =
      compute(call.e, Opcode::And, {at.inside, triton::broadcast_to(call.e, mask.value, call.e.shape(at.inside))});
  return at;
}

Addresses by_indices(Call& call) {
  const Array& array = call.array("array");
  return address_elements(call.e, array, call.indices("indices", array.rank()), call.flag("check_bounds", true));
}

Addresses by_masked_indices(Call& call) { return masked(call, by_indices(call)); }

Addresses by_offsets(Call& call) {
  Array flat = call.array("memory", View::Raw);
  flat.strides = {1};
  return masked(call, address_elements(call.e, flat, call.indices("offset", 1), false));
}

/// One axis is indexed by a tile, and each of the others by a ct.Slice.
Addresses by_slices(Call& call) {
  Emitter& e = call.e;
  const Array& array = call.array("array");
  python::Values indices = call.items("indices");
  const auto is_line = [](const Value& index) {
    return index.is<Tile>() && index.as<Tile>().shape().size() == 1 && is_integer(index.as<Tile>().element());
  };
  if (indices.size() != array.rank() || std::ranges::count_if(indices, is_line) != 1 ||
      std::ranges::count_if(indices, &Value::is<Stretch>) + 1 != std::ssize(indices)) {
    call.reject("indices",
                fmt::format("{} entries: a 1-D integer tile, and a ct.Slice for every other axis", array.rank()),
                call.value("indices"));
  }
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    Value& index = indices[axis];
    if (const auto* stretch = index.get_if<Stretch>()) {
      const Value steps = call.result(triton::cast(e, triton::indices_along(e, {stretch->length}, 0), DType::I64));
      index = operate(e, BinaryOperator::Add, stretch->start, steps);
    }
    ir::Shape placed(indices.size(), 1);
    placed[axis] = index.as<Tile>().shape()[0];
    index = call.result(triton::reshape(e, index.as<Tile>().value, placed));
  }
  return address_elements(e, array, indices, true);
}

Value make_stretch(Call& call) {
  const int64_t length = call.integer("length");
  call.shape("length");
  return python::make_object<Stretch>(call.result(call.index_of(call.value("start"), "start", DType::I64)), length);
}

/// The argument `name`, with the dtype and shape of what the pointers point to.
ir::Value fitted(Call& call, std::string_view name, const Addresses& at) {
  const ir::Type& type = call.e.type(at.pointers);
  const std::string what = fmt::format("`{}` of {}", name, call.function());
  return triton::broadcast_to(call.e, convert_implicitly(call.e, call.numeric(name), {type.dtype}, what), type.shape);
}

ir::Type loaded_type(Call& call, const Addresses& at) {
  return call.e.type(at.pointers).with_dtype(call.e.dtype(at.pointers));
}

/// With no `other`, what lies outside is undetermined.
Value emit_load(Call& call, const Addresses& at, std::optional<ir::Value> other) {
  Handles operands{at.pointers, at.inside};
  if (other) operands.push_back(*other);
  return call.result(call.e.emit(Opcode::Load, std::move(operands), loaded_type(call, at),
                                 other ? Attributes{} : Attributes{kUndetermined}));
}

template <Addresses (*kAddress)(Call&)>
Value gather(Call& call) {
  const Addresses at = kAddress(call);
  return emit_load(call, at,
                   call.has("padding_value") ? fitted(call, "padding_value", at)
                                             : padding_tile(call.e, Padding::Zero, loaded_type(call, at)));
}

Value load_slices(Call& call) {
  const Addresses at = by_slices(call);
  const ir::Type tile = loaded_type(call, at);
  const Padding padding = padding_of(call, tile.dtype);
  return emit_load(
      call, at, padding == Padding::Undetermined ? std::nullopt : std::optional(padding_tile(call.e, padding, tile)));
}

Value emit_store(Call& call, const Addresses& at, std::string_view name) {
  const ir::Value value = fitted(call, name, at);
  call.e.builder().create(Opcode::Store, {at.pointers, value, at.inside});
  return {};
}

/// "add" for ct.atomic_add, atomic_store_add and atomic_add_offset.
std::string atomic_kind(Call& call, DType dtype) {
  std::string kind = call.function();
  if (kind.ends_with("_offset")) kind.erase(kind.rfind('_'));
  kind.erase(0, kind.rfind('_') + 1);
  const bool takes_floats = kind == "add" || kind == "xchg" || kind == "cas";
  const bool is_half = dtype == DType::F16 || dtype == DType::BF16;
  if ((bit_width(dtype) < 32 && !(is_half && kind == "add")) || (is_float(dtype) && !takes_floats)) {
    call.e.fail("type", fmt::format("{} does not work on {}; use an array of 32-bit {}", call.function(),
                                    cutile_name({dtype}), is_float(dtype) && takes_floats ? "floats" : "integers"));
  }
  return kind == "xchg" ? "exch" : kind;
}

template <Addresses (*kAddress)(Call&)>
Value atomic(Call& call) {
  const Addresses at = kAddress(call);
  const std::string kind = atomic_kind(call, call.e.dtype(at.pointers));
  const ir::Value update = fitted(call, "update", at);
  return call.result(emit_atomic(call.e, kind, at, update, atomic_ordering(call)));
}

/// The op has no mask, so an element that is left out swaps the array's first for itself, which changes nothing.
Value compare_and_swap(Call& call, const Array& array, const Addresses& at) {
  Emitter& e = call.e;
  atomic_kind(call, array.dtype());
  const ir::Value expected = fitted(call, "expected", at);
  const ir::Value desired = fitted(call, "desired", at);
  ir::Builder build = e.builder();
  Handles operands{build.select(at.inside, at.pointers, triton::broadcast_to(e, array.base, e.shape(at.pointers))),
                   expected, build.select(at.inside, desired, expected)};
  const ir::Value old = e.emit(Opcode::AtomicCas, std::move(operands), e.type(expected), atomic_ordering(call));
  return call.result(build.select(at.inside, old, expected));
}

Value atomic_store(Call& call) {
  const Array& view = call.array("view", View::Tiled);
  const std::string kind = atomic_kind(call, view.dtype());
  const Window window = window_at(call, view);
  const ir::Value update = written_tile(call, "update", view, window);
  emit_atomic(call.e, kind, addresses_in(call.e, window), update, {{Attr::Semantics, "relaxed"}, {Attr::Scope, "gpu"}});
  return {};
}

constexpr std::string_view kAtomic = "array, indices, update, *, check_bounds?, memory_order?, memory_scope?";
constexpr std::string_view kRawAtomic = "memory, offset, update, *, mask?, memory_order?, memory_scope?";
constexpr std::string_view kViewAtomic = "view, index, update";

constexpr Builtin kBuiltins[] = {
    {"load",
     "array, index, shape, *, order?, padding_mode?, check_bounds?, latency?, allow_tma?, memory_order?, memory_scope?",
     load},
    {"store", "array, index, tile, *, order?, check_bounds?, latency?, allow_tma?, memory_order?, memory_scope?",
     store},
    {"num_tiles", "array, axis, shape, order?",
     [](Call& call) { return count_tiles(call, tiled(call, ordered_array(call), call.shape("shape"))); }},
    {"gather", "array, indices, *, mask?, padding_value?, check_bounds?, latency?", gather<by_masked_indices>},
    {"scatter", "array, indices, value, *, mask?, check_bounds?, latency?",
     [](Call& call) { return emit_store(call, by_masked_indices(call), "value"); }},
    {"Slice", "start, length", make_stretch},
    {"load_advanced_indexing", "array, indices, *, padding_mode?, latency?, allow_tma?", load_slices},
    {"store_advanced_indexing", "array, indices, tile, *, latency?, allow_tma?",
     [](Call& call) { return emit_store(call, by_slices(call), "tile"); }},
    {"atomic_add", kAtomic, atomic<by_indices>},
    {"atomic_max", kAtomic, atomic<by_indices>},
    {"atomic_min", kAtomic, atomic<by_indices>},
    {"atomic_and", kAtomic, atomic<by_indices>},
    {"atomic_or", kAtomic, atomic<by_indices>},
    {"atomic_xor", kAtomic, atomic<by_indices>},
    {"atomic_xchg", kAtomic, atomic<by_indices>},
    {"atomic_cas", "array, indices, expected, desired, *, check_bounds?, memory_order?, memory_scope?",
     [](Call& call) { return compare_and_swap(call, call.array("array"), by_indices(call)); }},

    {"array.slice", "array, axis, start, stop", slice},
    {"array.tiled_view", "array, tile_shape, *, padding_mode?, traversal_steps?", tiled_view},
    {"array.get_raw_memory", "array", raw_memory},

    {"view.num_tiles", "view, axis", [](Call& call) { return count_tiles(call, call.array("view", View::Tiled)); }},
    {"view.load", "view, index, *, check_bounds?, latency?, allow_tma?",
     [](Call& call) { return load_tile(call, call.array("view", View::Tiled)); }},
    {"view.store", "view, index, tile, *, check_bounds?, latency?, allow_tma?",
     [](Call& call) { return store_tile(call, call.array("view", View::Tiled)); }},
    {"view.atomic_store_add", kViewAtomic, atomic_store},
    {"view.atomic_store_max", kViewAtomic, atomic_store},
    {"view.atomic_store_min", kViewAtomic, atomic_store},
    {"view.atomic_store_and", kViewAtomic, atomic_store},
    {"view.atomic_store_or", kViewAtomic, atomic_store},
    {"view.atomic_store_xor", kViewAtomic, atomic_store},

    {"memory.load_offset", "memory, offset, *, mask?, padding_value?, latency?", gather<by_offsets>},
    {"memory.store_offset", "memory, offset, value, *, mask?, latency?",
     [](Call& call) { return emit_store(call, by_offsets(call), "value"); }},
    {"memory.atomic_add_offset", kRawAtomic, atomic<by_offsets>},
    {"memory.atomic_max_offset", kRawAtomic, atomic<by_offsets>},
    {"memory.atomic_min_offset", kRawAtomic, atomic<by_offsets>},
    {"memory.atomic_and_offset", kRawAtomic, atomic<by_offsets>},
    {"memory.atomic_or_offset", kRawAtomic, atomic<by_offsets>},
    {"memory.atomic_xor_offset", kRawAtomic, atomic<by_offsets>},
    {"memory.atomic_xchg_offset", kRawAtomic, atomic<by_offsets>},
    {"memory.atomic_cas_offset", "memory, offset, expected, desired, *, mask?, memory_order?, memory_scope?",
     [](Call& call) { return compare_and_swap(call, call.array("memory", View::Raw), by_offsets(call)); }},
};

}  // namespace

std::span<const Builtin> memory_builtins() { return kBuiltins; }

}  // namespace tilescope::cutile
