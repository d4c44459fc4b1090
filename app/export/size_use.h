#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

namespace tilescope::ir {
class Kernel;
}

namespace tilescope::exporting {

/// What a kernel does with an integer parameter, which shows at what other values it still covers its tensors.
struct SizeUse {
  bool masks = false;  ///< It cuts a tile short.
  /// It bounds a loop, or indices that are loaded, so that one program can reach any number of elements.
  bool is_unbounded = false;
  std::optional<int64_t> reach;      ///< Where the tiles end that it cuts and that never move.
  std::set<int64_t> steps;           ///< By which it is divided or counted up to.
  std::set<int64_t> unpadded_tiles;  ///< The extents of loads that hold anything at all beyond it.
};

/// What an address advances with.
struct Counters {
  std::set<size_t> grid_axes;
  std::set<size_t> loop_bounds;  ///< Parameters, by their places.

  void include(const Counters& other);
};

struct SizeUses {
  std::vector<SizeUse> parameters;
  std::vector<Counters> addresses;  ///< For each parameter that is a pointer.
  bool has_narrow_offsets = false;  ///< An offset that grows with the launch has at most 32 bits.
};

SizeUses size_uses(const ir::Kernel& kernel);

}  // namespace tilescope::exporting
