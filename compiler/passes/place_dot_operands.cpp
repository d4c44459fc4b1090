#include <algorithm>
#include <map>
#include <unordered_set>

#include "compiler/layout/dot_layout.h"
#include "compiler/layout/panels.h"
#include "compiler/passes/lookahead.h"
#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Attr;
using ir::Builder;
using ir::Op;
using ir::Opcode;
using ir::Value;
using layout::Panels;

/// An `a` that a loop does not change stays in registers up to this size, which spares shared memory's bandwidth.
constexpr int64_t kMostResidentBytesPerThread = 128;
constexpr int kMostFmaOperandRegisters = 64;

/// A matrix that an operand is, but for transposing and axes of extent 1.
struct Origin {
  Value value;
  std::array<int, 2> axes{0, 1};  ///< Those of `value` that are the operand's rows and columns.
};

class OperandPlacer {
 public:
  OperandPlacer(ir::Kernel& kernel, int warps) : kernel_(kernel), warps_(warps), dataflow_(kernel) {
    ir::walk(kernel.body, [&](Op& op) {
      for (const Channel& channel : channels_of(op)) {
        for (Value target : channel.targets) yielded_[target] = *channel.sources.back();
      }
    });
  }

  void run(ir::Block& block) {
    const auto staged_outside = staged_;
    for (auto op = block.ops.begin(); op != block.ops.end(); ++op) {
      path_.push_back({&block, op});
      for (ir::Block& region : op->regions) run(region);
      if (op->opcode == Opcode::Dot && op->text(Attr::Via) == "wgmma") place(*op);
      if (op->opcode == Opcode::Dot && op->text(Attr::Via) == "fma") stage_for_fma(*op);
      path_.pop_back();
    }
    staged_ = staged_outside;
  }

 private:
  struct Position {
    ir::Block* block;
    OpIterator op;
  };

  Origin origin_of(Value operand) const {
    Origin origin{operand};
    for (const Op* op = nullptr; (op = dataflow_.definition(origin.value)) != nullptr; origin.value = op->operands[0]) {
      if (op->opcode == Opcode::Permute) {
        for (int& axis : origin.axes) axis = static_cast<int>(op->list(Attr::Order)[axis]);
        continue;
      }
      if (op->opcode != Opcode::Reshape) break;
      const ir::Shape& from = kernel_.type(op->operands[0]).shape;
      const ir::Shape& to = kernel_.type(op->result()).shape;
      std::vector<int> axes;
      for (int axis = 0; axis < std::ssize(from); ++axis) {
        if (from[axis] > 1) axes.push_back(axis);
      }
      if (axes.size() != 2 || to[origin.axes[0]] == 1 || to[origin.axes[1]] == 1) break;
      if (origin.axes[0] > origin.axes[1]) std::swap(axes[0], axes[1]);
      if (from[axes[0]] != to[origin.axes[0]]) break;
      origin.axes = {axes[0], axes[1]};
    }
    return origin;
  }

  /// The load, shared load or dot from which `value` comes through elementwise ops and loops, if any does.
  const Op* producer_of(Value value) const {
    std::vector<Value> pending{value};
    std::unordered_set<Value> seen;
    const Op* found = nullptr;
    while (!pending.empty()) {
      const Value next = pending.back();
      pending.pop_back();
      if (!seen.insert(next).second) continue;
      if (yielded_.contains(next)) pending.push_back(yielded_.at(next));
      const Op* op = dataflow_.definition(next);
      if (op == nullptr) continue;
      if (op->opcode == Opcode::Dot) return op;
      if (op->opcode == Opcode::Load || op->opcode == Opcode::SharedLoad) found = op;
      if (class_of(op->opcode) == ir::OpClass::Elementwise) {
        pending.insert(pending.end(), op->operands.begin(), op->operands.end());
      }
    }
    return found;
  }

  /// The axis along which a tile's elements are neighbours where it comes from.
  int contiguous_axis(Value value) const {
    const int last = kernel_.type(value).rank() - 1;
    const Op* producer = producer_of(value);
    if (producer != nullptr && producer->opcode == Opcode::SharedLoad) {
      const Value ring = producer->operands[0];
      producer = dataflow_.definition(ring);
      for (const Op* user : dataflow_.users(ring)) {
        if (user->opcode == Opcode::AsyncCopy) producer = user;
      }
    }
    return producer == nullptr ? last : static_cast<int>(producer->integer(Attr::Axis, last));
  }

  /// wgmma transposes only 16-bit elements.
  bool can_read_along(const Origin& origin, int side, int axis) const {
    const ir::Type& type = kernel_.type(origin.value);
    const bool allowed = axis == origin.axes[1 - side] || (axis == origin.axes[side] && type.element_bytes() == 2);
    return allowed && Panels(type, axis).exist();
  }

  bool is_in_ring(const Origin& origin) const {
    const Op* op = dataflow_.definition(origin.value);
    return op != nullptr && op->opcode == Opcode::SharedLoad;
  }

  /// The outermost loop round the dot that does not change `value`; else the dot itself.
  const Position& staging_position(Value value) const {
    size_t depth = path_.size() - 1;
    for (; depth > 0 && path_[depth - 1].op->opcode == Opcode::For; --depth) {
      const ir::Block& body = *path_[depth].block;
      const auto defines = [&](const Op& op) { return std::ranges::count(op.results, value) > 0; };
      if (std::ranges::count(body.arguments, value) > 0 || std::ranges::any_of(body.ops, defines)) break;
    }
    return path_[depth];
  }

  bool stays_in_registers(Value a, const Origin& origin) const {
    const Op* producer = producer_of(origin.value);
    if (producer != nullptr && producer->opcode == Opcode::SharedLoad) return true;
    if (producer != nullptr && producer->opcode == Opcode::Dot) return origin.axes[0] < origin.axes[1];
    const ir::Type& type = kernel_.type(a);
    const int64_t threads = std::min<int64_t>(warps_ * layout::kWarpSize, 2 * type.shape[0]);
    return &staging_position(origin.value) != &path_.back() &&
           type.element_count() * type.element_bytes() <= kMostResidentBytesPerThread * threads;
  }

  /// Gives the ring and the slot. Without an axis, the ring is laid out for its readers.
  std::vector<Value> stage(Value value, std::optional<int> axis) {
    std::vector<Value>& place = staged_[{value, axis}];
    if (!place.empty()) return place;
    const Position& position = staging_position(value);
    Builder build(kernel_, *position.block, position.op, path_.back().op->loc);
    Op& made = build.create(Opcode::SharedRing, {}, {kernel_.type(value)}, {{Attr::Slots, int64_t{1}}});
    if (axis) made.set(Attr::Axis, int64_t{*axis});
    const Value ring = made.result();
    kernel_.set_name(ring, kernel_.name_of(value));
    place = {ring, build.constant({DType::I32}, 0)};
    build.create(Opcode::SharedStore, {ring, place[1], value});
    return place;
  }

  /// A thread needs the whole depth of its operands. Read with no barrier after them, they need not all be in its
  /// registers at once.
  void stage_for_fma(Op& dot) {
    const layout::DotLayouts layouts =
        layout::fma_layouts(kernel_.type(dot.operands[0]).shape, kernel_.type(dot.operands[1]).shape, warps_);
    if (layouts.a.register_count() + layouts.b.register_count() <= kMostFmaOperandRegisters) return;
    std::array<std::vector<Value>, 2> places;
    for (int side : {0, 1}) {
      const Value operand = dot.operands[side];
      const Op* producer = producer_of(kernel_.type(operand).rank() == 2 ? origin_of(operand).value : operand);
      if (producer == nullptr || producer->opcode != Opcode::SharedLoad) places[side] = stage(operand, {});
    }
    Builder build(kernel_, *path_.back().block, path_.back().op, dot.loc);
    for (int side : {0, 1}) {
      if (places[side].empty()) continue;
      dot.operands[side] = build.emit(Opcode::SharedLoad, places[side], kernel_.type(dot.operands[side]));
    }
  }

  void place(Op& dot) {
    const std::array origins{origin_of(dot.operands[0]), origin_of(dot.operands[1])};
    // Transposing each tile of a pipeline costs more than mma.sync loses, except for fp8, which that is slow at.
    if (is_in_ring(origins[1]) && !can_read_along(origins[1], 1, contiguous_axis(origins[1].value)) &&
        !is_fp8(kernel_.type(origins[1].value).dtype)) {
      return dot.set(Attr::Via, "mma");
    }
    std::array<std::vector<Value>, 2> places;
    std::array<int, 2> axes{};
    for (int side : {0, 1}) {
      const Origin& origin = origins[side];
      axes[side] = contiguous_axis(origin.value);
      const bool as_it_lies = can_read_along(origin, side, axes[side]);
      if (!as_it_lies) axes[side] = origin.axes[1 - side];
      if (as_it_lies && is_in_ring(origin)) {
        places[side] = dataflow_.definition(origin.value)->operands;
        dataflow_.definition(places[side][0])->set(Attr::Axis, int64_t{axes[side]});
      } else if (side == 1 || !stays_in_registers(dot.operands[0], origin)) {
        places[side] = stage(origin.value, axes[side]);
      }
    }
    Builder build(kernel_, *path_.back().block, path_.back().op, dot.loc);
    for (int side : {0, 1}) {
      if (places[side].empty()) continue;
      const Value operand = dot.operands[side];
      dot.operands[side] = build.emit(Opcode::SharedView, places[side], kernel_.type(operand),
                                      {{Attr::Axis, int64_t{axes[side] == origins[side].axes[0] ? 0 : 1}}});
      kernel_.set_name(dot.operands[side], kernel_.name_of(origins[side].value));
    }
  }

  ir::Kernel& kernel_;
  int warps_;
  Dataflow dataflow_;
  std::unordered_map<Value, Value> yielded_;
  std::vector<Position> path_;
  std::map<std::pair<Value, std::optional<int>>, std::vector<Value>> staged_;
};

}  // namespace

void place_dot_operands(ir::Kernel& kernel, int warps) { OperandPlacer(kernel, warps).run(kernel.body); }

}  // namespace tilescope::passes
