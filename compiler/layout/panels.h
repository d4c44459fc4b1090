#pragma once

#include "compiler/layout/layout.h"

namespace tilescope::layout {

/// The swizzle repeats after this many bytes at most, and goes by the address.
constexpr int kPanelAlignment = 1024;

/// A tile in shared memory as wgmma and the TMA want it: cut along `axis` into panels whose rows take 32, 64 or 128
/// bytes, one panel after another, and swizzled in groups of eight rows.
struct Panels {
  static constexpr int kGroupRows = 8;

  Panels(const ir::Type& tile, int along);

  /// Whether the tile is large enough for one group.
  bool exist() const { return row_bytes >= 32 && rows >= kGroupRows; }
  int64_t panel_bytes() const { return rows * row_bytes; }
  Layout layout() const;

  ir::Shape shape;
  int axis;
  int element_bytes;
  int64_t row_bytes;
  int64_t rows;
};

}  // namespace tilescope::layout
