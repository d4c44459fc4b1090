#pragma once

#include "compiler/layout/panels.h"
#include "compiler/passes/affine_analysis.h"
#include "compiler/passes/axis_analysis.h"

namespace tilescope::passes {

/// An access to global memory in the terms of the TMA: a box at some offsets in a tensor, outside which there are
/// zeros. The axes are in the tensor's order, the contiguous one last.
struct Window {
  /// An offset further below zero than any tile is long.
  static constexpr int64_t kOutside = -(1 << 30);

  ir::Value base;
  std::vector<ir::Value> extents;  ///< i64.
  std::vector<ir::Value> strides;  ///< i64, in elements; none for the last axis.
  std::vector<ir::Value> offsets;  ///< i32.
  /// The tile has two axes longer than 1: the last, and this one.
  size_t row_axis = 0;
  /// The access's own tile without its axes of extent 1, and the axis of that which is contiguous.
  ir::Type tile;
  int tile_axis = 1;

  int64_t bytes() const { return tile.element_count() * tile.element_bytes(); }
  layout::Panels panels() const { return {tile, tile_axis}; }
  /// What a tensor map is made from.
  std::vector<ir::Value> description() const;
  /// What one instruction moves: one panel, or as many of its rows as the TMA can.
  std::vector<int64_t> box() const;
};

/// Finds the windows of the accesses directly in one for. Their descriptions are computed before the loop, and their
/// offsets just before the access; what goes unused is dead code.
class WindowFinder {
 public:
  WindowFinder(ir::Kernel& kernel, const Dataflow& dataflow, const ValueTable<ValueFacts>& facts, ir::Block& outside,
               OpIterator loop);

  /// For a block load or store that is aligned enough, and for a load whose pointers and mask are affine.
  std::optional<Window> find(OpIterator access);

 private:
  struct Edge;

  std::optional<Window> of_block(ir::Builder& inside, const ir::Op& access);
  std::optional<Window> of_pointers(ir::Builder& inside, const ir::Op& load);
  bool find_edges(const ir::Op& load, const std::array<int, 2>& axes, std::array<Edge, 2>& edges);
  bool is_stride(const Polynomial& stride, int element_bytes) const;
  ir::Value evaluate(const Polynomial& polynomial);
  ir::Value extent_of(const Edge& edge, int64_t tile_extent);
  ir::Value narrowed(ir::Builder& build, ir::Value offset) const;
  ir::Value turn_number();

  ir::Kernel& kernel_;
  const Dataflow& dataflow_;
  const ValueTable<ValueFacts>& facts_;
  ir::Op& loop_;
  ir::Builder before_;
  AffineAnalysis affine_;
  std::optional<ir::Value> turn_number_;
};

}  // namespace tilescope::passes
