#pragma once

// Layouts in words. Each must be well formed.

#include <string>
#include <string_view>

#include "core/tile_layout.h"

namespace tilescope {

/// "lane".
std::string_view name_of(Level level);

/// "Each thread holds 32 elements, in runs of 8 neighbouring columns. A warp's lanes lie 4 down by 8 across, and ..."
/// `verb` is what a thread does with its elements.
std::string layout_summary(const TileLayout& layout, std::string_view verb = "holds");

/// "warp 1, lanes 4–7, register 2", or "byte 144, bank 4".
std::string holders_text(const TileLayout& layout, uint32_t element);

/// "register [(0,1) (8,0)] lane [...] warp [...]", as the `layout` stage prints it.
std::string columns_text(const TileLayout& layout);

}  // namespace tilescope
