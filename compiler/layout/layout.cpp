#include "compiler/layout/layout.h"

#include <algorithm>

#include "core/diagnostic.h"
#include "core/text.h"

namespace tilescope::layout {
namespace {

template <typename Function>
Layout map_columns(Layout layout, const Function& function) {
  for (Columns* columns : {&layout.registers, &layout.lanes, &layout.warps, &layout.offsets}) {
    for (Bits& column : *columns) column = function(column);
  }
  return layout;
}

Bits coordinate(Bits element, const ir::Shape& shape, int axis) {
  const Bits mask = axis_mask(shape, axis);
  return mask == 0 ? 0 : (element & mask) >> std::countr_zero(mask);
}

std::string describe(std::string_view name, const Columns& columns, const ir::Shape& shape) {
  std::vector<std::string> parts;
  for (Bits column : columns) {
    std::vector<std::string> coordinates;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      coordinates.push_back(std::to_string(coordinate(column, shape, axis)));
    }
    parts.push_back(shape.size() == 1 ? coordinates[0] : "(" + join(coordinates, ",") + ")");
  }
  return std::string(name) + " [" + join(parts, " ") + "]";
}

}  // namespace

Bits axis_mask(const ir::Shape& shape, int axis) {
  Bits stride = 1;
  for (size_t later = axis + 1; later < shape.size(); ++later) stride *= shape[later];
  return (shape[axis] - 1) * stride;
}

Bits stretched_bits(const ir::Shape& from, const ir::Shape& to) {
  Bits stretched = 0;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (from[axis] != to[axis]) stretched |= axis_mask(to, axis);
  }
  return stretched;
}

Layout replicated(int warps) { return {.lanes = Columns(kLaneBits), .warps = Columns(log2_exact(warps))}; }

Layout blocked(const ir::Shape& shape, int axis, int run, int warps) {
  Layout layout = replicated(warps);
  if (shape.empty()) return layout;
  Columns order = unit_columns(axis_mask(shape, axis));
  const int thread_bits = kLaneBits + log2_exact(warps);
  const int axis_bits = static_cast<int>(order.size());
  for (int other = static_cast<int>(shape.size()) - 1; other >= 0; --other) {
    if (other != axis) order = concatenate(order, unit_columns(axis_mask(shape, other)));
  }
  // A run so long that threads would be left without elements is cut short.
  const int run_bits =
      std::clamp(static_cast<int>(order.size()) - thread_bits, 0, std::min(log2_exact(run), axis_bits));
  layout.registers = concatenate(slice(order, 0, run_bits), slice(order, run_bits + thread_bits, order.size()));
  std::ranges::copy(slice(order, run_bits, run_bits + kLaneBits), layout.lanes.begin());
  std::ranges::copy(slice(order, run_bits + kLaneBits, run_bits + thread_bits), layout.warps.begin());
  return layout;
}

Layout drop_bits(const Layout& layout, Bits mask) {
  Layout rest = map_columns(layout, [mask](Bits column) { return squeeze_out(column, mask); });
  std::erase(rest.registers, 0);
  return rest;
}

Layout add_pair_axis(const Layout& layout) {
  Layout paired = map_columns(layout, [](Bits column) { return column << 1; });
  paired.registers.insert(paired.registers.begin(), 1);
  return paired;
}

Layout permute(const Layout& layout, const ir::Shape& shape, const std::vector<int64_t>& order) {
  return map_columns(layout, [&](Bits column) {
    Bits moved = 0;
    for (int64_t axis : order) moved = moved * shape[axis] + coordinate(column, shape, axis);
    return moved;
  });
}

Layout to_offsets(const Layout& held, const Layout& shared) {
  return map_columns(held, [&](Bits column) {
    const std::optional<Bits> offset = solve(shared.offsets, column);
    check(offset.has_value(), "a shared layout does not hold the whole tile");
    return *offset;
  });
}

int register_of(const Layout& layout, Bits element) {
  int index = 0;
  for (size_t i = 0; i < layout.registers.size(); ++i) {
    if ((element & layout.registers[i]) != 0) index |= 1 << i;
  }
  check(multiply(layout.registers, index) == element, "an element is not in this thread's registers");
  return index;
}

std::string to_string(const Layout& layout, const ir::Shape& shape) {
  if (layout.lanes.empty()) return describe("offset", layout.offsets, shape);
  return join({describe("register", layout.registers, shape), describe("lane", layout.lanes, shape),
               describe("warp", layout.warps, shape)},
              " ");
}

}  // namespace tilescope::layout
