#include "compiler/passes/layout_rules.h"

#include <algorithm>

#include "compiler/layout/shared_access.h"

namespace tilescope::passes {

using ir::Attr;
using ir::Op;
using ir::Opcode;
using layout::Layout;

namespace {

/// Trades the last axis for a register bit where threads hold it. Dropping it from the threads would leave half of
/// them with copies, and after a chain of splits and joins, as in a sort, each would hold the whole tile.
Layout with_pairs_in_registers(Layout held) {
  if (held.registers.empty() || layout::contains(held.registers, 1)) return held;
  std::ranges::replace(held.lanes, 1, held.registers.back());
  std::ranges::replace(held.warps, 1, held.registers.back());
  held.registers.back() = 1;
  return held;
}

}  // namespace

LayoutRules::LayoutRules(ir::Kernel& kernel, int warps) : kernel_(kernel), warps_(warps) {
  const Dataflow dataflow(kernel);
  ir::walk(kernel.body, [&](const Op& op) {
    if (op.opcode == Opcode::Dot) dots_are_chained_ |= dataflow.feeds_dot(op.result(), 1);
    has_wgmma_ |= op.text(Attr::Via) == "wgmma";
    if (op.opcode != Opcode::Load || !op.has(Attr::Axis)) return;
    int64_t& run = load_runs_[{kernel.type(op.result()).shape, op.integer(Attr::Axis)}];
    run = std::max(run, op.integer(Attr::Vector));
  });
}

Layout LayoutRules::fallback(const ir::Shape& shape) const {
  return layout::blocked(shape, static_cast<int>(shape.size()) - 1, 1, warps_);
}

Layout LayoutRules::vectors_along(const ir::Type& tile, int axis) const {
  return layout::blocked(tile.shape, axis, layout::kWidestAccessBytes / tile.element_bytes(), warps_);
}

std::optional<Layout> LayoutRules::coalesced(const Op& access) const {
  const ir::Type& type = kernel_.type(*pointer_of(access));
  if (!access.has(Attr::Axis)) return std::nullopt;
  const int axis = static_cast<int>(access.integer(Attr::Axis));
  int64_t run = access.integer(Attr::Vector);
  if (access.opcode == Opcode::AsyncCopy) {
    // A copy moves at least a word, even where that leaves too few elements for all the threads.
    const int64_t word = std::max(4 / byte_size(type.dtype), 1);
    Layout spread = layout::blocked(type.shape, axis, run, warps_);
    const layout::Columns along = layout::unit_columns(layout::axis_mask(type.shape, axis));
    for (int i = 0; i < layout::log2_exact(word); ++i) {
      if (layout::contains(spread.registers, along[i])) continue;
      spread.registers.push_back(along[i]);
      std::ranges::replace(spread.lanes, along[i], 0);
    }
    return spread;
  }
  if (type.element_count() <= warps_ * layout::kWarpSize) return std::nullopt;
  if (access.opcode == Opcode::Load) run = load_runs_.at({type.shape, axis});
  return layout::blocked(type.shape, axis, run, warps_);
}

layout::DotLayouts LayoutRules::dot_layouts(const Op& dot) const {
  const ir::Type& a = kernel_.type(dot.operands[0]);
  const ir::Type& b = kernel_.type(dot.operands[1]);
  if (dot.text(Attr::Via) == "fma") return layout::fma_layouts(a.shape, b.shape, warps_);
  // Beside a wgmma, mma.sync spreads its warps alike, so that their results meet without conversion.
  const bool in_warpgroups = has_wgmma_ && layout::suits_warpgroups(kernel_.type(dot.result()).shape, warps_);
  using enum layout::WarpSpread;
  return layout::mma_layouts(a.shape, b.shape, a.element_bytes(), warps_,
                             in_warpgroups       ? Warpgroups
                             : dots_are_chained_ ? Rows
                                                 : Square);
}

std::optional<Layout> LayoutRules::forward(const Op& op, const Layout& operand) const {
  const ir::Shape& shape = kernel_.type(op.operands[0]).shape;
  switch (op.opcode) {
    case Opcode::Splat:
    case Opcode::Broadcast: return std::nullopt;
    case Opcode::Permute: return layout::permute(operand, shape, op.list(Attr::Order));
    case Opcode::Join: return layout::add_pair_axis(operand);
    case Opcode::Split: return layout::drop_bits(with_pairs_in_registers(operand), 1);
    case Opcode::Reduce: return layout::drop_bits(operand, layout::axis_mask(shape, op.integer(Attr::Axis)));
    default: return operand;
  }
}

Layout LayoutRules::backward(const Op& op, const Layout& result) const {
  const ir::Shape& shape = kernel_.type(op.result()).shape;
  switch (op.opcode) {
    case Opcode::Broadcast:
      return layout::drop_bits(result, layout::stretched_bits(kernel_.type(op.operands[0]).shape, shape));
    case Opcode::Permute: {
      const std::vector<int64_t>& order = op.list(Attr::Order);
      std::vector<int64_t> inverse(order.size());
      for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int64_t>(i);
      return layout::permute(result, shape, inverse);
    }
    case Opcode::Join: return layout::drop_bits(result, 1);
    case Opcode::Split: return layout::add_pair_axis(result);
    default: return result;
  }
}

}  // namespace tilescope::passes
