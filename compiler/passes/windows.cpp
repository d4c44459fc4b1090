#include "compiler/passes/windows.h"

#include <algorithm>

#include "compiler/passes/loops.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Builder;
using ir::Op;
using ir::Opcode;
using ir::Value;

// The limits of the TMA.
constexpr int kAlignment = 16;
constexpr size_t kMostAxes = 5;
constexpr int64_t kMostBoxRows = 256;
constexpr int64_t kEndless = INT32_MAX;

/// The two axes of a tile that are longer than 1, the contiguous one last.
std::optional<std::array<int, 2>> long_axes(const ir::Shape& shape, int contiguous) {
  std::vector<int> others;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] > 1 && axis != contiguous) others.push_back(axis);
  }
  if (others.size() != 1 || shape[contiguous] == 1) return std::nullopt;
  return std::array{others[0], contiguous};
}

std::optional<Window> window_for(const ir::Type& type, const std::array<int, 2>& axes) {
  const auto [first, second] = std::minmax(axes[0], axes[1]);
  Window window{.tile = {type.dtype, {type.shape[first], type.shape[second]}}, .tile_axis = axes[1] == first ? 0 : 1};
  if (type.dtype == DType::Bool || bit_width(type.dtype) > 32 || !window.panels().exist()) return std::nullopt;
  return window;
}

/// A tensor map cannot be empty, so the box is moved out of it instead.
void allow_empty(Builder& before, Builder& inside, Window& window) {
  const Value one = before.constant({DType::I64}, 1);
  Value filled = before.constant({DType::Bool}, 1);
  for (Value& extent : window.extents) {
    filled = before.binary(Opcode::And, filled, before.binary(Opcode::Ge, extent, one));
    extent = before.binary(Opcode::Max, extent, one);
  }
  Value& offset = window.offsets[window.row_axis];
  offset = inside.select(filled, offset, inside.constant({DType::I32}, Window::kOutside));
}

}  // namespace

std::vector<Value> Window::description() const {
  std::vector<Value> values{base};
  values.insert(values.end(), extents.begin(), extents.end());
  values.insert(values.end(), strides.begin(), strides.end());
  return values;
}

std::vector<int64_t> Window::box() const {
  std::vector<int64_t> lengths(extents.size(), 1);
  lengths[row_axis] = std::min(panels().rows, kMostBoxRows);
  lengths.back() = panels().row_bytes / tile.element_bytes();
  return lengths;
}

/// Where a mask ends along one axis of a tile, which moves that way by `pace` in each turn.
struct WindowFinder::Edge {
  std::vector<AffineAnalysis::Bound> bounds;
  int64_t pace = 0;
};

WindowFinder::WindowFinder(ir::Kernel& kernel, const Dataflow& dataflow, const ValueTable<ValueFacts>& facts,
                           ir::Block& outside, OpIterator loop)
    : kernel_(kernel),
      dataflow_(dataflow),
      facts_(facts),
      loop_(*loop),
      before_(kernel, outside, loop, loop->loc),
      affine_(kernel, dataflow, *loop) {}

std::optional<Window> WindowFinder::find(OpIterator access) {
  if (access->has(Attr::Volatile)) return std::nullopt;
  Builder inside(kernel_, loop_.regions[0], access, access->loc);
  before_.loc = access->loc;
  std::optional<Window> window =
      access->opcode == Opcode::Load ? of_pointers(inside, *access) : of_block(inside, *access);
  if (window) allow_empty(before_, inside, *window);
  return window;
}

std::optional<Window> WindowFinder::of_block(Builder& inside, const Op& access) {
  const bool stores = access.opcode == Opcode::BlockStore;
  const ir::Type& type = kernel_.type(stores ? access.operands.back() : access.result());
  const size_t rank = type.shape.size();
  if (rank > kMostAxes || access.text(Attr::Padding) == "nan") return std::nullopt;
  const auto extent = [&](size_t axis) { return access.operands[1 + axis]; };
  const auto stride = [&](size_t axis) { return access.operands[1 + rank + axis]; };
  const auto offset = [&](size_t axis) { return access.operands[1 + 2 * rank + axis]; };
  const auto is_checked = [&](size_t axis) { return std::ranges::count(access.list(Attr::Checked), axis) > 0; };
  const auto is_aligned = [&](Value count) { return facts_[count].divisor() * type.element_bytes() >= kAlignment; };

  size_t last = 0;
  while (last < rank && (type.shape[last] == 1 || dataflow_.integer_constant(stride(last)) != 1)) ++last;
  const auto axes = last < rank ? long_axes(type.shape, static_cast<int>(last)) : std::nullopt;
  std::optional<Window> window = axes ? window_for(type, *axes) : std::nullopt;
  const Value base = access.operands[0];
  if (!window || !affine_.is_invariant(base) || facts_[base].divisor() < kAlignment) return std::nullopt;
  // A store is cut off at a multiple of 16 bytes.
  if (!is_aligned(offset(last)) || (stores && is_checked(last) && !is_aligned(extent(last)))) return std::nullopt;

  window->base = base;
  for (size_t position = 0; position < rank; ++position) {
    const size_t axis = position + 1 == rank ? last : position < last ? position : position + 1;
    if (is_checked(axis) ? !affine_.is_invariant(extent(axis)) : facts_[offset(axis)].may_be_negative) {
      return std::nullopt;
    }
    window->extents.push_back(is_checked(axis) ? extent(axis) : before_.constant({DType::I64}, kEndless));
    window->offsets.push_back(narrowed(inside, offset(axis)));
    if (axis == (*axes)[0]) window->row_axis = position;
    if (axis == last) continue;
    const Value step = stride(axis);
    if (!affine_.is_invariant(step) || !facts_[step].is_surely_not_negative() || !is_aligned(step)) return std::nullopt;
    window->strides.push_back(step);
  }
  return window;
}

/// Saturates, which keeps what is outside a tensor map outside it.
Value WindowFinder::narrowed(Builder& build, Value offset) const {
  const Op* cast = dataflow_.definition(offset);
  if (cast != nullptr && cast->opcode == Opcode::Cast && kernel_.type(cast->operands[0]).dtype == DType::I32) {
    return cast->operands[0];
  }
  offset = build.binary(Opcode::Max, offset, build.constant({DType::I64}, Window::kOutside));
  return build.cast(build.binary(Opcode::Min, offset, build.constant({DType::I64}, kEndless)), DType::I32);
}

/// The tensor starts at the tile of the first turn. The masks say how the tile moves along their axes, and the rest of
/// its movement is along a third axis.
std::optional<Window> WindowFinder::of_pointers(Builder& inside, const Op& load) {
  const ir::Type& type = kernel_.type(load.result());
  const Value pointers = load.operands[0];
  if (type.rank() < 2 || (load.operands.size() > 2 && !dataflow_.is_zero(load.operands[2]))) return std::nullopt;
  const std::vector<AxisFacts>& along = facts_[pointers].axes;
  const int last = static_cast<int>(std::ranges::max_element(along, {}, &AxisFacts::contiguity) - along.begin());
  const auto axes = long_axes(type.shape, last);
  std::optional<Window> window = axes ? window_for(type, *axes) : std::nullopt;
  if (!window || along[last].divisibility < kAlignment) return std::nullopt;

  std::optional<Polynomial> address = affine_.polynomial(pointers);
  std::array<Edge, 2> edges;
  if (!address || address->take_factor_of(AffineAnalysis::index_along(last)).constant() != 1 ||
      !find_edges(load, *axes, edges)) {
    return std::nullopt;
  }
  const int bytes = type.element_bytes();
  const Polynomial row_stride = address->take_factor_of(AffineAnalysis::index_along((*axes)[0]));
  const Polynomial turn_stride = address->take_factor_of(AffineAnalysis::kTurn) -
                                 row_stride * Polynomial(edges[0].pace) - Polynomial(edges[1].pace);
  if (!is_stride(row_stride, bytes) || !is_stride(turn_stride, bytes) || edges[1].pace * bytes % kAlignment != 0) {
    return std::nullopt;
  }

  window->base = affine_.first_element(before_, pointers);
  if (turn_stride.constant() != 0) {
    window->extents = {before_.constant({DType::I64}, kEndless)};
    window->strides = {evaluate(turn_stride)};
    window->offsets = {turn_number()};
    window->row_axis = 1;
  }
  window->strides.push_back(evaluate(row_stride));
  for (size_t i : {0, 1}) {
    window->extents.push_back(extent_of(edges[i], type.shape[(*axes)[i]]));
    const Value pace = inside.constant({DType::I32}, edges[i].pace);
    window->offsets.push_back(edges[i].pace == 0 ? pace : inside.binary(Opcode::Mul, turn_number(), pace));
  }
  return window;
}

bool WindowFinder::find_edges(const Op& load, const std::array<int, 2>& axes, std::array<Edge, 2>& edges) {
  const std::optional<Value> mask = mask_of(load);
  if (!mask) return true;
  const auto bounds = affine_.bounds(*mask);
  if (!bounds) return false;
  for (const AffineAnalysis::Bound& bound : *bounds) {
    Polynomial rest = bound.excess;
    const auto by_row = rest.take_factor_of(AffineAnalysis::index_along(axes[0])).constant();
    const auto by_column = rest.take_factor_of(AffineAnalysis::index_along(axes[1])).constant();
    const int64_t pace = rest.take_factor_of(AffineAnalysis::kTurn).constant().value_or(-1);
    const bool limits_rows = by_row == 1 && by_column == 0;
    if ((!limits_rows && (by_row != 0 || by_column != 1)) || pace < 0 || pace > -Window::kOutside) return false;
    Edge& edge = edges[limits_rows ? 0 : 1];
    if (!edge.bounds.empty() && edge.pace != pace) return false;
    edge.pace = pace;
    edge.bounds.push_back(bound);
  }
  return true;
}

/// Whether it is made of the loop's invariants, aligned, and not negative.
bool WindowFinder::is_stride(const Polynomial& stride, int element_bytes) const {
  return std::ranges::all_of(stride.terms(), [&](const auto& term) {
    int64_t remainder = term.second % kAlignment * element_bytes;
    for (Polynomial::Unknown unknown : term.first) {
      if (unknown < 0) return false;
      const auto value = static_cast<Value>(unknown);
      if (kernel_.type(value).pointer || !facts_[value].is_surely_not_negative()) return false;
      remainder = remainder * facts_[value].divisor() % kAlignment;
    }
    return term.second > 0 && remainder % kAlignment == 0;
  });
}

Value WindowFinder::evaluate(const Polynomial& polynomial) {
  Value sum = before_.constant({DType::I64}, 0);
  for (const auto& [product, coefficient] : polynomial.terms()) {
    Value term = before_.constant({DType::I64}, coefficient);
    for (Polynomial::Unknown unknown : product) {
      term = before_.binary(Opcode::Mul, term, before_.cast(static_cast<Value>(unknown), DType::I64));
    }
    sum = before_.binary(Opcode::Add, sum, term);
  }
  return sum;
}

Value WindowFinder::extent_of(const Edge& edge, int64_t tile_extent) {
  Value extent = before_.constant({DType::I64}, edge.pace == 0 ? tile_extent : INT64_MAX);
  bool may_be_too_long = false;
  for (const AffineAnalysis::Bound& bound : edge.bounds) {
    const Value low = before_.cast(affine_.first_element(before_, bound.low), DType::I64);
    Value high = before_.cast(affine_.first_element(before_, bound.high), DType::I64);
    const bool is_wide = kernel_.type(bound.high).dtype == DType::I64;
    if (is_wide) {  // So that the room cannot overflow.
      high = before_.binary(Opcode::Min, high, before_.constant({DType::I64}, INT64_MAX / 2));
      high = before_.binary(Opcode::Max, high, before_.constant({DType::I64}, INT64_MIN / 2));
    }
    Value room = before_.binary(Opcode::Sub, high, low);
    if (bound.inclusive) room = before_.binary(Opcode::Add, room, before_.constant({DType::I64}, 1));
    extent = before_.binary(Opcode::Min, extent, room);
    may_be_too_long |= is_wide || bound.inclusive || facts_[bound.low].may_be_negative;
  }
  if (edge.pace == 0 || !may_be_too_long) return extent;

  // A bound that stands for "no limit" is beyond what a tensor map holds, so the tensor ends where the loop does.
  const auto loop_bound = [&](size_t i) { return before_.cast(loop_.operands[i], DType::I64); };
  const Value span = before_.binary(Opcode::Sub, loop_bound(1), loop_bound(0));
  const Value turns = before_.binary(Opcode::Div, span, loop_bound(2));
  const Value way = before_.binary(Opcode::Mul, turns, before_.constant({DType::I64}, edge.pace));
  return before_.binary(Opcode::Min, extent,
                        before_.binary(Opcode::Add, way, before_.constant({DType::I64}, tile_extent)));
}

Value WindowFinder::turn_number() {
  if (!turn_number_) {
    ir::Block& body = loop_.regions[0];
    turn_number_ = add_carried(kernel_, loop_, before_.constant({DType::I32}, 0), "turn");
    Builder build(kernel_, body, body.ops.begin(), loop_.loc);
    set_next(loop_, *turn_number_, build.binary(Opcode::Add, *turn_number_, build.constant({DType::I32}, 1)));
  }
  return *turn_number_;
}

}  // namespace tilescope::passes
