#include "compiler/layout/dot_layout.h"

#include <algorithm>

namespace tilescope::layout {
namespace {

ir::Shape result_shape(ir::Shape a, const ir::Shape& b) {
  a.back() = b.back();
  return a;
}

/// The index bits of each axis of a matrix, or of a batch of them.
struct MatrixBits {
  explicit MatrixBits(const ir::Shape& shape)
      : batch(shape.size() == 3 ? unit_columns(axis_mask(shape, 0)) : Columns{}),
        rows(unit_columns(axis_mask(shape, shape.size() - 2))),
        columns(unit_columns(axis_mask(shape, shape.size() - 1))) {}

  Columns batch;
  Columns rows;
  Columns columns;
};

/// Puts each bit of `wanted` that the layout does not hold yet into a further register.
void complete(Layout& layout, const Columns& wanted) {
  for (Bits column : wanted) {
    if (!contains(layout.registers, column) && !contains(layout.threads(), column)) layout.registers.push_back(column);
  }
}

Columns spread_warps(MatrixBits result, int warps, bool along_rows) {
  Columns spread;
  const auto take = [&](Columns& from) {
    spread.push_back(from.back());
    from.pop_back();
  };
  for (int i = 0; i < log2_exact(warps); ++i) {
    const bool rows_left = result.rows.size() > log2_exact(kMmaRows);
    const bool columns_left = result.columns.size() > log2_exact(kMmaColumns);
    if (!result.batch.empty()) {
      take(result.batch);
    } else if (rows_left && (along_rows || result.rows.size() > result.columns.size())) {
      take(result.rows);
    } else if (columns_left) {
      take(result.columns);
    } else {
      spread.push_back(0);
    }
  }
  std::ranges::reverse(spread);
  return spread;
}

Columns spread_warpgroups(const MatrixBits& result, int warps) {
  const size_t count = log2_exact(warps);
  Columns spread = slice(result.rows, log2_exact(kMmaRows), log2_exact(kMmaRows) + count);
  for (size_t left = result.columns.size(); spread.size() < count;) {
    spread.push_back(left > log2_exact(kMmaColumns) ? result.columns[--left] : 0);
  }
  return spread;
}

}  // namespace

DotIndexing::DotIndexing(const ir::Shape& a, const ir::Shape& b)
    : row_bits_(log2_exact(a[a.size() - 2])), column_bits_(log2_exact(b.back())), depth_bits_(log2_exact(a.back())) {}

DotLayouts mma_layouts(const ir::Shape& a, const ir::Shape& b, int operand_bytes, int warps, WarpSpread spread) {
  const MatrixBits in_a(a);
  const MatrixBits in_b(b);
  const MatrixBits in_c(result_shape(a, b));
  const int packed = log2_exact(4 / operand_bytes);  // Depth bits within one 32-bit register.

  DotLayouts layouts;
  layouts.c.registers = {in_c.columns[0], in_c.rows[3]};
  layouts.c.lanes = concatenate(slice(in_c.columns, 1, 3), slice(in_c.rows, 0, 3));
  layouts.c.warps = spread == WarpSpread::Warpgroups ? spread_warpgroups(in_c, warps)
                                                     : spread_warps(in_c, warps, spread == WarpSpread::Rows);

  layouts.a.registers = concatenate(slice(in_a.columns, 0, packed), {in_a.rows[3], in_a.columns[packed + 2]});
  layouts.a.lanes = concatenate(slice(in_a.columns, packed, packed + 2), slice(in_a.rows, 0, 3));

  layouts.b.registers = concatenate(slice(in_b.rows, 0, packed), {in_b.rows[packed + 2]});
  layouts.b.lanes = concatenate(slice(in_b.rows, packed, packed + 2), slice(in_b.columns, 0, 3));

  const DotIndexing indexing(a, b);
  for (Bits warp : layouts.c.warps) {
    layouts.a.warps.push_back(indexing.in_a(warp, 0));
    layouts.b.warps.push_back(indexing.in_b(warp, 0));
  }
  // Depth comes last in the operands, so that one ldmatrix serves one step of the depth.
  complete(layouts.a, concatenate(concatenate(in_a.rows, in_a.columns), in_a.batch));
  complete(layouts.b, concatenate(concatenate(in_b.columns, in_b.rows), in_b.batch));
  complete(layouts.c, concatenate(concatenate(in_c.columns, in_c.rows), in_c.batch));
  return layouts;
}

DotLayouts fma_layouts(const ir::Shape& a, const ir::Shape& b, int warps) {
  const ir::Shape shape = result_shape(a, b);
  const int last = static_cast<int>(shape.size()) - 1;
  DotLayouts layouts{.c = blocked(shape, last, 4, warps)};
  const DotIndexing indexing(a, b);
  for (Columns Layout::* part : {&Layout::registers, &Layout::lanes, &Layout::warps}) {
    for (Bits column : layouts.c.*part) {
      (layouts.a.*part).push_back(indexing.in_a(column, 0));
      (layouts.b.*part).push_back(indexing.in_b(column, 0));
    }
  }
  std::erase(layouts.a.registers, 0);
  std::erase(layouts.b.registers, 0);
  layouts.a.registers = concatenate(MatrixBits(a).columns, layouts.a.registers);
  complete(layouts.b, MatrixBits(b).rows);
  return layouts;
}

}  // namespace tilescope::layout
