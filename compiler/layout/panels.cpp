#include "compiler/layout/panels.h"

#include <algorithm>

#include "compiler/layout/shared_access.h"

namespace tilescope::layout {

Panels::Panels(const ir::Type& tile, int along)
    : shape(tile.shape),
      axis(along),
      element_bytes(tile.element_bytes()),
      row_bytes(std::min<int64_t>(shape[axis] * element_bytes, kBankRowBytes)),
      rows(tile.element_count() / shape[axis]) {}

Layout Panels::layout() const {
  const auto bits_in = [&](int64_t bytes) { return log2_exact(bytes / element_bytes); };
  const Bits mask = axis_mask(shape, axis);
  const Columns along = unit_columns(mask);
  const Columns across = unit_columns((rows * shape[axis] - 1) & ~mask);
  Columns offsets = concatenate(concatenate(slice(along, 0, bits_in(row_bytes)), across),
                                slice(along, bits_in(row_bytes), along.size()));
  // The number of the row of banks flips the number of the 16-byte chunk.
  for (int i = 0; i < log2_exact(row_bytes / kWidestAccessBytes); ++i) {
    offsets[bits_in(kBankRowBytes) + i] ^= offsets[bits_in(kWidestAccessBytes) + i];
  }
  return {.offsets = offsets};
}

}  // namespace tilescope::layout
