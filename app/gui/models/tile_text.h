#pragma once

#include <string>

#include "core/inspection.h"

// Tiles and accesses in words.

namespace tilescope::gui {

/// Of the finite elements that were not masked off. `least > most` if there are none.
struct TileRange {
  double least;
  double most;
};
TileRange range_of(const TileValues& tile);

/// "f32[128, 64]", "*f16[128]".
std::string type_text(const TileValues& tile);
/// "from -3.1 to 2.9, mean 0.02; 3 NaN".
std::string range_text(const TileValues& tile);
/// "load of 96 elements of x[896..991]; 32 masked off".
std::string access_text(const TensorAccess& access, const TileValues& lanes);
/// One element, with its state and, of an access, where it lies.
std::string lane_text(const PlaceValues& place, size_t lane);

}  // namespace tilescope::gui
