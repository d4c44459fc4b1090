#pragma once

#include "compiler/layout/layout.h"

namespace tilescope::layout {

/// The layouts in which a dot takes its operands and gives its result.
struct DotLayouts {
  Layout a;
  Layout b;
  Layout c;
};

/// The rows, columns and depth of one mma.sync.
constexpr int kMmaRows = 16;
constexpr int kMmaColumns = 8;
constexpr int mma_depth(int operand_bytes) { return 32 / operand_bytes; }

/// One wgmma is the work of a warpgroup. Its depth and its fragments are those of mma.sync.
constexpr int kWarpgroupWarps = 4;
constexpr int kWarpgroupRows = kWarpgroupWarps * kMmaRows;
constexpr int kMostWarpgroupColumns = 256;

inline bool suits_warpgroups(const ir::Shape& result, int warps) {
  return result.size() == 2 && result[0] >= kWarpgroupRows && warps >= kWarpgroupWarps;
}

/// How the warps share the result of a dot.
enum class WarpSpread {
  Square,      ///< As square a part each as possible, which reads the fewest operands.
  Rows,        ///< Whole rows, so that the result can be the next dot's `a` without leaving its registers.
  Warpgroups,  ///< Whole rows too, in the order of wgmma.
};

/// Fragments for tensor cores. The leading registers of each layout are one instruction's, in the instruction's order.
DotLayouts mma_layouts(const ir::Shape& a, const ir::Shape& b, int operand_bytes, int warps, WarpSpread spread);

/// For scalar multiply-adds: a thread holds the whole depth of the rows and columns of its results.
DotLayouts fma_layouts(const ir::Shape& a, const ir::Shape& b, int warps);

/// Splits an index into the result of a dot into indices into its operands.
class DotIndexing {
 public:
  DotIndexing(const ir::Shape& a, const ir::Shape& b);

  Bits in_a(Bits result, Bits depth) const { return ((result >> column_bits_) << depth_bits_) | depth; }
  Bits in_b(Bits result, Bits depth) const {
    const Bits batch = result >> (row_bits_ + column_bits_);
    return (((batch << depth_bits_) | depth) << column_bits_) | (result & (bit(column_bits_) - 1));
  }
  Bits depth() const { return bit(depth_bits_); }

 private:
  int row_bits_;
  int column_bits_;
  int depth_bits_;
};

}  // namespace tilescope::layout
