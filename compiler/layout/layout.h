#pragma once

#include <string>

#include "compiler/ir/type.h"
#include "compiler/layout/bit_matrix.h"

namespace tilescope::layout {

constexpr int kLaneBits = 5;
constexpr int kWarpSize = 1 << kLaneBits;

/// Where the elements of a tile live: a linear map over GF(2) from a place in the hardware to an element.
///
/// An element is named by its row-major index. Extents are powers of two, so each axis is a field of that index's
/// bits, and a reshape changes nothing. For a 16x8 tile, bits 0-2 are the column and bits 3-6 the row, and
///
///     registers = {1, 64}    lanes = {2, 4, 8, 16, 32}    warps = {0}
///
/// says that register 3 of lane 5 holds element (1 ^ 64) ^ (2 ^ 8) = 75, which is row 9, column 3. The zero column
/// says that both warps hold the same elements.
///
/// A tile in registers has no `offsets`; each of its index bits is exactly one column, and no register column is zero.
/// A tile in shared memory has only `offsets`, an invertible matrix; a column with two bits set is a swizzle.
struct Layout {
  Columns registers;
  Columns lanes;
  Columns warps;
  Columns offsets;

  int register_count() const { return 1 << registers.size(); }
  /// The columns of a thread's index within its block.
  Columns threads() const { return concatenate(lanes, warps); }

  bool operator==(const Layout&) const = default;
};

/// The index bits that make up `axis`.
Bits axis_mask(const ir::Shape& shape, int axis);

/// The index bits that a broadcast adds.
Bits stretched_bits(const ir::Shape& from, const ir::Shape& to);

/// The layout of a scalar: every thread holds it.
Layout replicated(int warps);

/// Each thread holds `run` neighbours along `axis`; lanes, then warps, continue along it and through the other axes.
Layout blocked(const ir::Shape& shape, int axis, int run, int warps);

/// The layout once the index bits of `mask` are gone, as after a reduction or before a broadcast.
Layout drop_bits(const Layout& layout, Bits mask);

/// The layout with a new last axis of extent 2, held in registers.
Layout add_pair_axis(const Layout& layout);

/// The same registers, after a tile of `shape` is permuted by `order`.
Layout permute(const Layout& layout, const ir::Shape& shape, const std::vector<int64_t>& order);

/// `held` followed by the inverse of `shared`: from a thread's register to the offset of its element.
Layout to_offsets(const Layout& held, const Layout& shared);

/// The register of each thread that holds the element whose index is `element` in thread 0.
int register_of(const Layout& layout, Bits element);

/// "register [(0,1) (8,0)] lane [...] warp [...]", each column as coordinates.
std::string to_string(const Layout& layout, const ir::Shape& shape);

}  // namespace tilescope::layout
