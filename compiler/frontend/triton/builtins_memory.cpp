// Loads, stores and atomics.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/builtins.h"
#include "compiler/frontend/triton/shapes.h"
#include "compiler/frontend/triton/windows.h"

namespace tilescope::triton {
namespace {

using ir::Attr;
using ir::Opcode;
using Attributes = std::vector<ir::Attribute>;

Attributes cache_hints(Call& call, std::initializer_list<std::string_view> modifiers) {
  Attributes attributes;
  const std::string cache = call.choice("cache_modifier", modifiers);
  if (!cache.empty()) attributes.push_back({Attr::Cache, cache.substr(1)});
  const std::string eviction = call.choice("eviction_policy", {"evict_first", "evict_last"});
  if (!eviction.empty()) attributes.push_back({Attr::Eviction, eviction});
  return attributes;
}

ir::Value mask_of(Call& call) {
  const ir::Value mask = call.numbers("mask");
  if (call.e.dtype(mask) != DType::Bool) call.reject("mask", "boolean", call.value("mask"), "compare it with zero");
  return mask;
}

/// An operand of a write, stretched to the shape of the pointers.
ir::Value fit_to(Call& call, std::string_view name, ir::Value operand, ir::Value pointers) {
  if (call.e.type(pointers).is_scalar() && !call.e.type(operand).is_scalar()) {
    call.reject(name, "a scalar, as the pointer is", call.value(name), "add offsets to the pointer");
  }
  return broadcast_to(call.e, operand, call.e.shape(pointers));
}

void forbid(Call& call, std::string_view name, std::string_view reason) {
  const Value& argument = call.value(name);
  if (argument.is<Tensor>() || argument.as_number() || python::truth(argument)) {
    call.e.fail("argument", fmt::format("`{}` of {} {}", name, call.function(), reason));
  }
}

constexpr std::string_view kOnlyForBlocks = "is for block pointers; use `mask` with plain pointers";
constexpr std::string_view kNotForBlocks = "is not for block pointers; use `boundary_check` and `padding_option`";

std::vector<int64_t> checked_axes(Call& call, const Window& window) {
  const Value& argument = call.value("boundary_check");
  // Triton tests the argument for truth first, so a lone 0, without a tuple, checks nothing.
  if (argument.as_integer() == 0) {
    call.e.warn("no-effect", "boundary_check=0 checks no axis; write (0,) to check axis 0");
  }
  if (argument.is_none() || argument.as_integer() == 0) return {};
  std::vector<int64_t> axes = call.integers("boundary_check");
  std::ranges::sort(axes);
  if (!std::ranges::includes(all_axes(window), axes)) {
    call.reject("boundary_check", "distinct axes out of " + describe(all_axes(window)), argument);
  }
  return axes;
}

Value load(Call& call) {
  Emitter& e = call.e;
  Attributes attributes = cache_hints(call, {".ca", ".cg", ".cv"});
  if (call.flag("volatile")) attributes.push_back({Attr::Volatile, int64_t{1}});
  if (call.value("pointer").is<WindowObject>()) {
    forbid(call, "mask", kNotForBlocks);
    forbid(call, "other", kNotForBlocks);
    Window window = call.window("pointer", false);
    const std::string padding = call.choice("padding_option", {"zero", "nan"});
    const std::vector<int64_t> checked = checked_axes(call, window);
    window.pads_with_nan = padding == "nan";
    if (padding.empty() && !checked.empty()) attributes.push_back({Attr::Padding, "undefined"});
    return call.result(load_window(e, window, checked, std::move(attributes)));
  }
  std::vector<ir::Value> operands{call.pointers("pointer")};
  if (call.value("boundary_check").as_integer() != 0) forbid(call, "boundary_check", kOnlyForBlocks);
  forbid(call, "padding_option", kOnlyForBlocks);
  const DType dtype = e.dtype(operands[0]);
  if (call.has("mask")) {
    operands.push_back(mask_of(call));
    if (call.has("other")) operands.push_back(cast(e, call.tensor("other"), dtype));
  } else {
    forbid(call, "other", "means nothing without a `mask`; give one, or drop `other`");
  }
  std::vector<ir::Value*> stretched;
  for (ir::Value& operand : operands) {
    if (e.type(operands[0]).is_scalar()) fit_to(call, stretched.size() == 1 ? "mask" : "other", operand, operands[0]);
    stretched.push_back(&operand);
  }
  broadcast_together(e, stretched);
  return call.result(e.emit(Opcode::Load, operands, e.type(operands[0]).with_dtype(dtype), std::move(attributes)));
}

Value store(Call& call) {
  Emitter& e = call.e;
  Attributes attributes = cache_hints(call, {".wb", ".cg", ".cs", ".wt"});
  if (call.value("pointer").is<WindowObject>()) {
    forbid(call, "mask", kNotForBlocks);
    const Window& window = call.window("pointer", false);
    store_window(e, window, call.tensor("value"), checked_axes(call, window), std::move(attributes));
    return {};
  }
  ir::Value pointers = call.pointers("pointer");
  const ir::Value value = call.tensor("value");
  if (call.value("boundary_check").as_integer() != 0) forbid(call, "boundary_check", kOnlyForBlocks);
  // Triton treats booleans in memory as int8, so any other value is truncated rather than tested.
  if (e.dtype(pointers) == DType::Bool && e.dtype(value) != DType::Bool) {
    pointers = cast(e, pointers, {DType::I8, {}, true});
  }
  std::vector<ir::Value> operands{pointers, fit_to(call, "value", cast(e, value, e.dtype(pointers)), pointers)};
  if (call.has("mask")) operands.push_back(fit_to(call, "mask", mask_of(call), pointers));
  e.builder().create(Opcode::Store, std::move(operands), {}, std::move(attributes));
  return {};
}

Attributes ordering_of(Call& call) {
  const std::string semantics = call.choice("sem", {"acquire", "release", "acq_rel", "relaxed"});
  const std::string scope = call.choice("scope", {"gpu", "cta", "sys"});
  return {{Attr::Semantics, semantics.empty() ? "acq_rel" : semantics}, {Attr::Scope, scope.empty() ? "gpu" : scope}};
}

/// "add" for tl.atomic_add and for a descriptor's atomic_add.
std::string atomic_kind(Call& call, DType dtype) {
  const std::string kind = call.function().substr(call.function().rfind('_') + 1);
  const bool on_bits = kind == "and" || kind == "or" || kind == "xor";
  const bool is_half = dtype == DType::F16 || dtype == DType::BF16;
  if ((bit_width(dtype) < 32 && !(is_half && kind == "add")) || (on_bits && is_float(dtype))) {
    call.e.fail("type", fmt::format("{} does not work on {}; use a buffer of 32-bit {}", call.function(),
                                    triton_name(dtype), is_float(dtype) && !on_bits ? "floats" : "integers"));
  }
  return kind == "xchg" ? "exch" : kind;
}

Value atomic(Call& call) {
  Emitter& e = call.e;
  const ir::Value pointers = call.pointers("pointer");
  Attributes attributes = ordering_of(call);
  attributes.insert(attributes.begin(), {Attr::Kind, atomic_kind(call, e.dtype(pointers))});
  const ir::Value value = fit_to(call, "val", cast(e, call.tensor("val"), e.dtype(pointers)), pointers);
  std::vector<ir::Value> operands{pointers, value};
  if (call.has("mask")) operands.push_back(fit_to(call, "mask", mask_of(call), pointers));
  return call.result(e.emit(Opcode::Atomic, std::move(operands), e.type(value), std::move(attributes)));
}

Value compare_and_swap(Call& call) {
  Emitter& e = call.e;
  const ir::Value pointers = call.pointers("pointer");
  const DType dtype = e.dtype(pointers);
  if (bit_width(dtype) < 16) call.reject("pointer", "to 16, 32 or 64 bits", call.value("pointer"));
  const ir::Value expected = fit_to(call, "cmp", to_dtype(e, call.operand("cmp"), dtype), pointers);
  const ir::Value value = fit_to(call, "val", to_dtype(e, call.operand("val"), dtype), pointers);
  return call.result(e.emit(Opcode::AtomicCas, {pointers, expected, value}, e.type(value), ordering_of(call)));
}

/// An atomic load or store, as an `or` with zero or an exchange, on the element's bits.
ir::Value access_atomically(Call& call, const std::string& usual_order, std::optional<ir::Value> stored, bool masked) {
  Emitter& e = call.e;
  const ir::Type type = e.type(call.pointers("pointer"));
  if (bit_width(type.dtype) < 32) {
    e.fail("unsupported",
           fmt::format("{} is not supported on {}; use 32-bit elements", call.function(), triton_name(type.dtype)));
  }
  const std::string order = call.choice("sem", {usual_order, "relaxed"});
  const ir::Type bits = type.with_dtype(integer_dtype(bit_width(type.dtype), false));
  const ir::Value pointers = cast(e, call.pointers("pointer"), {bits.dtype, {}, true});
  std::vector<ir::Value> operands{
      pointers,
      stored ? fit_to(call, "val", bitcast(e, cast(e, *stored, type.dtype), bits), pointers) : e.integer(bits, 0)};
  if (masked) operands.push_back(fit_to(call, "mask", mask_of(call), pointers));
  const ir::Value old = e.emit(Opcode::Atomic, std::move(operands), bits,
                               {{Attr::Kind, stored ? "exch" : "or"},
                                {Attr::Semantics, order.empty() ? usual_order : order},
                                ordering_of(call).back()});
  return bitcast(e, old, {type.dtype});
}

Value atomic_store(Call& call) {
  access_atomically(call, "release", call.tensor("val"), call.has("mask"));
  return {};
}

/// Loops until every element has been seen with its value.
Value atomic_poll(Call& call) {
  Emitter& e = call.e;
  if (call.has("timeout_ns")) e.fail("unsupported", "tl.atomic_poll cannot time out here; leave out timeout_ns");
  const ir::Type flags = e.type(call.pointers("pointer")).with_dtype(DType::Bool);
  std::vector<ir::Block> regions(2);
  for (ir::Block& region : regions) region.arguments = {e.kernel().add_value(flags)};
  {
    const InRegion inside(e, regions[0]);
    const Value waiting = call.result(reshape(e, regions[0].arguments[0], {flags.element_count()}));
    e.yield(regions[0], parts_of(call_external(e, "triton.language.reduce_or", {{waiting}})));
    e.append_to(regions[1]);
    const ir::Value seen = access_atomically(call, "acquire", std::nullopt, false);
    const ir::Value expected = to_dtype(e, call.operand("expected_value"), e.dtype(seen));
    const ir::Value differs = compare(e, Opcode::Ne, seen, fit_to(call, "expected_value", expected, seen));
    e.yield(regions[1], {bitwise(e, Opcode::And, regions[1].arguments[0], differs)});
  }
  const ir::Value all = e.integer(flags, 1);
  e.builder().create(Opcode::While, {all}, {flags}).regions = std::move(regions);
  return call.result(all);
}

/// For the rows `x_offsets` of a matrix, from column `y_offset` on.
Addresses row_addresses(Call& call) {
  Emitter& e = call.e;
  Window window = call.window("desc", true);
  if (window.block.size() != 2 || window.block[0] != 1) {
    call.reject("desc", "a descriptor whose block is one row of a matrix", call.value("desc"));
  }
  for (const auto& [name, rank] : {std::pair{"x_offsets", 1}, std::pair{"y_offset", 0}}) {
    const ir::Value offset = call.numbers(name);
    if (is_float(e.dtype(offset)) || e.type(offset).rank() != rank) {
      call.reject(name, rank == 0 ? "a scalar integer" : "integers of rank 1", call.value(name));
    }
    window.offsets.push_back(cast(e, rank == 0 ? offset : expand_dims(e, offset, 1), DType::I64));
  }
  return addresses_of(e, window);
}

Value descriptor_gather(Call& call) {
  Emitter& e = call.e;
  const auto [pointers, inside] = row_addresses(call);
  const ir::Type rows = e.type(pointers).with_dtype(e.dtype(pointers));
  const bool with_nan = call.window("desc", true).pads_with_nan && is_float(rows.dtype);
  return call.result(
      e.emit(Opcode::Load, {pointers, inside, with_nan ? e.floating(rows, NAN) : e.integer(rows, 0)}, rows));
}

Value descriptor_scatter(Call& call) {
  Emitter& e = call.e;
  const auto [pointers, inside] = row_addresses(call);
  const ir::Value value = call.tensor("value");
  const ir::Type rows = e.type(pointers).with_dtype(e.dtype(pointers));
  if (e.type(value) != rows) call.reject("value", describe(rows), call.value("value"));
  e.builder().create(Opcode::Store, {pointers, value, inside});
  return {};
}

Value descriptor_load(Call& call) {
  const Window window = place_descriptor(call);
  return call.result(load_window(call.e, window, all_axes(window)));
}

Value descriptor_store(Call& call) {
  const Window window = place_descriptor(call);
  store_window(call.e, window, cast(call.e, call.tensor("value"), call.e.dtype(window.base)), all_axes(window));
  return {};
}

Value descriptor_atomic(Call& call) {
  Emitter& e = call.e;
  const Window window = place_descriptor(call);
  const ir::Type block{e.dtype(window.base), window.block};
  if (bit_width(block.dtype) == 16 && !call.function().ends_with("add")) {
    e.fail("unsupported", fmt::format("{} is not supported on 16-bit elements; use 32-bit ones", call.function()));
  }
  const ir::Value value = call.tensor("value");
  if (e.type(value) != block) call.reject("value", describe(block), call.value("value"));
  const Addresses addresses = addresses_of(e, window);
  e.emit(Opcode::Atomic, {addresses.pointers, value, addresses.inside}, block,
         {{Attr::Kind, atomic_kind(call, block.dtype)}, {Attr::Semantics, "relaxed"}, {Attr::Scope, "gpu"}});
  return {};
}

constexpr std::string_view kAtomicSignature = "pointer, val, mask?, sem?, scope?";
constexpr std::string_view kDescriptorWrite = "desc, offsets, value";

constexpr Builtin kBuiltins[] = {
    {"load", "pointer, mask?, other?, boundary_check?, padding_option?, cache_modifier?, eviction_policy?, volatile?",
     load},
    {"store", "pointer, value, mask?, boundary_check?, cache_modifier?, eviction_policy?", store},
    {"make_block_ptr", "base, shape, strides, offsets, block_shape, order", make_block_pointer},
    {"advance", "base, offsets", advance_block_pointer},
    {"make_tensor_descriptor", "base, shape, strides, block_shape, padding_option?", make_descriptor},
    {"_experimental_make_tensor_descriptor", "base, shape, strides, block_shape, padding_option?", make_descriptor},
    {"load_tensor_descriptor", "desc, offsets", descriptor_load},
    {"store_tensor_descriptor", kDescriptorWrite, descriptor_store},
    {"atomic_add", kAtomicSignature, atomic},
    {"atomic_min", kAtomicSignature, atomic},
    {"atomic_max", kAtomicSignature, atomic},
    {"atomic_and", kAtomicSignature, atomic},
    {"atomic_or", kAtomicSignature, atomic},
    {"atomic_xor", kAtomicSignature, atomic},
    {"atomic_xchg", kAtomicSignature, atomic},
    {"atomic_cas", "pointer, cmp, val, sem?, scope?", compare_and_swap},
    {"atomic_load", "pointer, mask?, sem?, scope?",
     [](Call& call) { return call.result(access_atomically(call, "acquire", std::nullopt, call.has("mask"))); }},
    {"atomic_store", kAtomicSignature, atomic_store},
    {"atomic_poll", "pointer, expected_value, sem?, scope?, timeout_ns?", atomic_poll},
};

constexpr Builtin kDescriptorMethods[] = {
    {"gather", "desc, x_offsets, y_offset", descriptor_gather},
    {"scatter", "desc, value, x_offsets, y_offset", descriptor_scatter},
    {"load", "desc, offsets", descriptor_load},
    {"store", kDescriptorWrite, descriptor_store},
    {"atomic_add", kDescriptorWrite, descriptor_atomic},
    {"atomic_min", kDescriptorWrite, descriptor_atomic},
    {"atomic_max", kDescriptorWrite, descriptor_atomic},
    {"atomic_and", kDescriptorWrite, descriptor_atomic},
    {"atomic_or", kDescriptorWrite, descriptor_atomic},
    {"atomic_xor", kDescriptorWrite, descriptor_atomic},
};

}  // namespace

std::span<const Builtin> memory_builtins() { return kBuiltins; }
std::span<const Builtin> descriptor_methods() { return kDescriptorMethods; }

}  // namespace tilescope::triton
