#include "compiler/frontend/triton/shapes.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace tilescope::triton {
namespace {

constexpr size_t kMaxRank = 32;

/// A constant fills any shape, so reshaping one needs no op of its own.
std::optional<ir::Value> refill_constant(Emitter& e, ir::Value value, const ir::Shape& shape) {
  const ir::AttrValue* constant = e.constant_of(value);
  if (constant == nullptr) return std::nullopt;
  const ir::Type type = e.type(value).with_shape(shape);
  if (const auto* number = std::get_if<double>(constant)) return e.floating(type, *number);
  return e.integer(type, std::get<int64_t>(*constant));
}

ir::Shape with_leading_ones(ir::Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

ir::Shape common_shape(Emitter& e, const ir::Shape& a, const ir::Shape& b) {
  const size_t rank = std::max(a.size(), b.size());
  ir::Shape result = with_leading_ones(a, rank);
  const ir::Shape other = with_leading_ones(b, rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    if (result[axis] != other[axis] && result[axis] != 1 && other[axis] != 1) {
      e.fail("shape", fmt::format("shapes {} and {} cannot be broadcast together; make their extents equal, or add "
                                  "an axis with [:, None]",
                                  describe(a), describe(b)));
    }
    result[axis] = std::max(result[axis], other[axis]);
  }
  return result;
}

}  // namespace

void check_shape(Emitter& e, const ir::Shape& shape) {
  if (shape.size() > kMaxRank) e.fail("limit", fmt::format("a tile may have at most {} axes", kMaxRank));
  int64_t count = 1;
  for (int64_t extent : shape) {
    if (extent <= 0 || !std::has_single_bit(static_cast<uint64_t>(extent))) {
      e.fail("shape", fmt::format("the extent {} in shape {} is not a power of two; round it up with "
                                  "triton.next_power_of_2 and mask the excess",
                                  extent, describe(shape)));
    }
    if (extent > kMaxTileElements / count) {
      e.fail("limit", fmt::format("a tile of shape {} is over the limit of {} elements; loop over smaller blocks",
                                  describe(shape), kMaxTileElements));
    }
    count *= extent;
  }
}

int wrap_axis(Emitter& e, int64_t axis, int rank) {
  if (rank == 0) e.fail("shape", "a scalar has no axes; pass a tile");
  if (axis < -rank || axis >= rank) {
    e.fail("shape", fmt::format("there is no axis {} in a tile of rank {}; use {} to {}", axis, rank, -rank, rank - 1));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

ir::Value broadcast_to(Emitter& e, ir::Value value, const ir::Shape& shape) {
  const ir::Shape& from = e.shape(value);
  if (from == shape) return value;
  check_shape(e, shape);
  if (common_shape(e, from, shape) != shape) {
    e.fail("shape", fmt::format("shape {} cannot be broadcast to {}; only extents of 1 stretch", describe(from),
                                describe(shape)));
  }
  if (const auto constant = refill_constant(e, value, shape)) return *constant;
  if (!from.empty()) value = reshape(e, value, with_leading_ones(from, shape.size()));
  return e.builder().broadcast(value, shape);
}

void broadcast_together(Emitter& e, const std::vector<ir::Value*>& values) {
  ir::Shape shape;
  for (const ir::Value* value : values) shape = common_shape(e, shape, e.shape(*value));
  for (ir::Value* value : values) *value = broadcast_to(e, *value, shape);
}

ir::Value reshape(Emitter& e, ir::Value value, const ir::Shape& shape) {
  if (e.shape(value) == shape) return value;
  check_shape(e, shape);
  if (e.type(value).element_count() != e.type(value).with_shape(shape).element_count()) {
    e.fail("shape", fmt::format("shape {} cannot be reshaped to {}; keep the number of elements",
                                describe(e.shape(value)), describe(shape)));
  }
  if (const auto constant = refill_constant(e, value, shape)) return *constant;
  return e.builder().reshape(value, shape);
}

ir::Value expand_dims(Emitter& e, ir::Value value, int axis) {
  ir::Shape shape = e.shape(value);
  shape.insert(shape.begin() + axis, 1);
  return reshape(e, value, shape);
}

ir::Value permute(Emitter& e, ir::Value value, const std::vector<int64_t>& order) {
  std::vector<int64_t> identity(e.shape(value).size());
  std::iota(identity.begin(), identity.end(), 0);
  if (!std::ranges::is_permutation(order, identity)) {
    e.fail("shape", fmt::format("{} is not an order of the axes of shape {}; name each of {} once", describe(order),
                                describe(e.shape(value)), describe(identity)));
  }
  if (order == identity) return value;
  ir::Shape shape;
  for (int64_t axis : order) shape.push_back(e.shape(value)[axis]);
  return e.emit(ir::Opcode::Permute, {value}, e.type(value).with_shape(shape), {{ir::Attr::Order, order}});
}

ir::Value indices_along(Emitter& e, const ir::Shape& shape, int axis) {
  const ir::Value line = e.emit(ir::Opcode::Arange, {}, {DType::I32, {shape[axis]}}, {{ir::Attr::Start, int64_t{0}}});
  ir::Shape placed(shape.size(), 1);
  placed[axis] = shape[axis];
  return reshape(e, line, placed);
}

}  // namespace tilescope::triton
