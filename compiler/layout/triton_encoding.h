#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/tile_layout.h"

namespace tilescope::layout {

/// What each alias at the top of a TTGIR module stands for, by its name: "#blocked".
using Aliases = std::map<std::string_view, std::string_view>;

/// The layout that a TTGIR encoding gives a tile of `shape`, as Triton 3.0 to 3.6 spell them. For an encoding or a
/// field that is not known, the layout has a `problem` and no columns.
TileLayout read_triton_encoding(std::string_view encoding, const Aliases& aliases, const std::vector<int64_t>& shape,
                                int element_bytes);

}  // namespace tilescope::layout
