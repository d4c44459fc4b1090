#include "compiler/frontend/triton/windows.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "compiler/frontend/triton/arithmetic.h"
#include "compiler/frontend/triton/shapes.h"

namespace tilescope::triton {
namespace {

using ir::Attr;
using ir::Opcode;

/// One integer for each axis, each in its own dtype.
std::vector<ir::Value> integers_by_axis(Call& call, std::string_view name, size_t rank) {
  const python::Values items = call.items(name);
  if (items.size() != rank) call.reject(name, fmt::format("{} integers, one for each axis", rank), call.value(name));
  std::vector<ir::Value> scalars;
  for (const Value& item : items) {
    const ir::Value scalar = to_tensor(call.e, call.operand_of(item, name));
    const ir::Type& type = call.e.type(scalar);
    if (type.pointer || is_float(type.dtype) || type.element_count() != 1) call.reject(name, "scalar integers", item);
    scalars.push_back(reshape(call.e, scalar, {}));
  }
  return scalars;
}

std::vector<ir::Value> widened(Emitter& e, std::vector<ir::Value> scalars) {
  for (ir::Value& scalar : scalars) scalar = cast(e, scalar, DType::I64);
  return scalars;
}

std::vector<ir::Value> offsets_of(Call& call, size_t rank) {
  std::vector<ir::Value> offsets = integers_by_axis(call, "offsets", rank);
  for (ir::Value& offset : offsets) {
    if (bit_width(call.e.dtype(offset)) > 32) {
      call.reject("offsets", "32-bit integers", call.result(offset), "convert with .to(tl.int32), or move the base");
    }
    offset = cast(call.e, offset, DType::I32);
  }
  return widened(call.e, std::move(offsets));
}

ir::Value scalar_base(Call& call) {
  const ir::Value base = call.pointers("base");
  if (!call.e.type(base).is_scalar()) call.reject("base", "a single pointer", call.value("base"));
  return base;
}

ir::Shape block_of(Call& call) {
  ir::Shape block = call.shape("block_shape");
  if (block.empty()) call.reject("block_shape", "one extent or more", call.value("block_shape"));
  return block;
}

/// Wide accesses rely on the promise, so it is checked wherever the value is known.
ir::Value promise_aligned(Emitter& e, ir::Value value, int unit_bytes, std::string_view what) {
  std::optional<int64_t> known = e.integer_of(value);
  if (const auto passed = e.launch_values.find(e.without_hints(value)); passed != e.launch_values.end()) {
    known = passed->second;
  }
  const int multiple = kDescriptorAlignment / unit_bytes;
  if (known && *known % multiple != 0) {
    e.fail("argument", fmt::format("a descriptor's {} must be a multiple of {} bytes, but is {} past one; pad the "
                                   "tensor, or use tl.make_block_ptr",
                                   what, kDescriptorAlignment, *known % multiple * unit_bytes));
  }
  return e.hint(value, Attr::MultipleOf, {multiple});
}

std::vector<ir::Value> operands_of(const Window& window) {
  std::vector<ir::Value> operands{window.base};
  for (const auto* list : {&window.extents, &window.strides, &window.offsets}) {
    operands.insert(operands.end(), list->begin(), list->end());
  }
  return operands;
}

}  // namespace

void check_descriptor_block(Emitter& e, const ir::Shape& block, DType dtype) {
  constexpr size_t kMaxRank = 5;
  if (block.empty() || block.size() > kMaxRank) {
    e.fail("shape", fmt::format("a descriptor has 1 to {} axes, not {}; merge some", kMaxRank, block.size()));
  }
  check_shape(e, block);
  if (block.back() * byte_size(dtype) < kDescriptorAlignment) {
    e.fail("shape", fmt::format("the last axis of a descriptor's block must span {} bytes or more, not {}; widen it",
                                kDescriptorAlignment, block.back() * byte_size(dtype)));
  }
}

Value make_block_pointer(Call& call) {
  Emitter& e = call.e;
  Window window{.base = scalar_base(call), .block = block_of(call)};
  if (e.dtype(window.base) == DType::Bool) window.base = cast(e, window.base, {DType::I8, {}, true});
  const size_t rank = window.block.size();
  window.extents = widened(e, integers_by_axis(call, "shape", rank));
  window.strides = widened(e, integers_by_axis(call, "strides", rank));
  window.offsets = offsets_of(call, rank);
  if (!std::ranges::is_permutation(call.integers("order"), all_axes(window))) {
    call.reject("order", "a permutation of " + describe(all_axes(window)), call.value("order"));
  }
  return python::make_object<WindowObject>(e, std::move(window));
}

Value advance_block_pointer(Call& call) {
  Window window = call.window("base", false);
  const std::vector<ir::Value> steps = offsets_of(call, window.block.size());
  for (size_t axis = 0; axis < steps.size(); ++axis) {
    // An axis that stays put keeps its value, so that a loop need not carry it.
    if (call.e.integer_of(steps[axis]) != 0) window.offsets[axis] = add(call.e, window.offsets[axis], steps[axis]);
  }
  return python::make_object<WindowObject>(call.e, std::move(window));
}

Value make_descriptor(Call& call) {
  Emitter& e = call.e;
  Window window{.base = scalar_base(call), .block = block_of(call)};
  const DType dtype = e.dtype(window.base);
  check_descriptor_block(e, window.block, dtype);
  window.pads_with_nan = call.choice("padding_option", {"zero", "nan"}) == "nan";
  window.base = promise_aligned(e, window.base, 1, "base address");
  for (ir::Value extent : integers_by_axis(call, "shape", window.block.size())) {
    window.extents.push_back(cast(e, cast(e, extent, DType::I32), DType::I64));
  }
  std::vector<ir::Value> strides = integers_by_axis(call, "strides", window.block.size());
  if (e.integer_of(strides.back()) != 1) {
    call.reject("strides", "a list that ends with the constant 1", call.value("strides"),
                "make the last axis contiguous, or use tl.make_block_ptr");
  }
  for (ir::Value& stride : std::span(strides).first(strides.size() - 1)) {
    stride = promise_aligned(e, stride, byte_size(dtype), "stride");
  }
  window.strides = widened(e, std::move(strides));
  return python::make_object<WindowObject>(e, std::move(window));
}

Window place_descriptor(Call& call) {
  Window window = call.window("desc", true);
  window.offsets = offsets_of(call, window.block.size());
  return window;
}

std::vector<int64_t> all_axes(const Window& window) {
  std::vector<int64_t> axes(window.block.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

ir::Value load_window(Emitter& e, const Window& window, const std::vector<int64_t>& checked,
                      std::vector<ir::Attribute> attributes) {
  const DType dtype = e.dtype(window.base);
  attributes.insert(attributes.begin(), {Attr::Checked, checked});
  if (window.pads_with_nan) {
    if (!is_float(dtype)) e.fail("argument", fmt::format("{} has no NaN to pad with; use 'zero'", triton_name(dtype)));
    attributes.push_back({Attr::Padding, "nan"});
  }
  return e.emit(Opcode::BlockLoad, operands_of(window), {dtype, window.block}, std::move(attributes));
}

void store_window(Emitter& e, const Window& window, ir::Value value, const std::vector<int64_t>& checked,
                  std::vector<ir::Attribute> attributes) {
  const ir::Type block{e.dtype(window.base), window.block};
  if (e.type(value).is_scalar()) value = broadcast_to(e, value, block.shape);
  if (e.type(value) != block) {
    const bool fits = e.shape(value) == block.shape;
    e.fail(fits ? "type" : "shape",
           fmt::format("the block is {}, but the value stored is {}; {}", describe(block), describe(e.type(value)),
                       fits ? "convert it with .to()" : "reshape or broadcast it"));
  }
  std::vector<ir::Value> operands = operands_of(window);
  operands.push_back(value);
  attributes.insert(attributes.begin(), {Attr::Checked, checked});
  e.builder().create(Opcode::BlockStore, std::move(operands), {}, std::move(attributes));
}

Addresses addresses_of(Emitter& e, const Window& window) {
  Addresses result{window.base, e.integer({DType::Bool}, 1)};
  for (int axis = 0; axis < static_cast<int>(window.block.size()); ++axis) {
    const ir::Value index = add(e, window.offsets[axis], indices_along(e, window.block, axis));
    result.pointers = add(e, result.pointers, multiply(e, index, window.strides[axis]));
    result.inside = bitwise(e, Opcode::And, result.inside, compare(e, Opcode::Ge, index, WideInt{0}));
    result.inside = bitwise(e, Opcode::And, result.inside, compare(e, Opcode::Lt, index, window.extents[axis]));
  }
  return result;
}

}  // namespace tilescope::triton
