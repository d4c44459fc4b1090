#pragma once

#include <cstdint>
#include <vector>

#include "core/inspection.h"

namespace tilescope::gui {

/// Which part of a plane a picture shows, along one axis.
struct AxisView {
  double first = 0;  ///< The element at the picture's edge.
  double scale = 1;  ///< Pixels for an element.
  int pixels = 0;

  double pixel_of(int64_t element) const { return (static_cast<double>(element) - first) * scale; }
  double element_at(double pixel) const { return first + pixel / scale; }
};

/// A picture of levels, a byte for each pixel.
class MapRaster {
 public:
  static constexpr uint8_t kBorder = CellMap::kLevelBits;

  /// Cells of level `loud` or more are drawn large enough to be seen, however small they are.
  MapRaster(const AxisView& across, const AxisView& down, uint8_t loud);

  /// Replaces what lies under the map. Where cells share a pixel, the greatest level shows. Returns false if some of
  /// its borders are too close together to be drawn.
  bool draw(const CellMap& map);

  const std::vector<uint8_t>& pixels() const { return pixels_; }

 private:
  struct Span {
    int from;
    int to;
  };
  static std::vector<Span> spans(const AxisView& axis, int64_t start, int64_t length, int64_t step);
  void raise(Span across, Span down, uint8_t level);

  AxisView across_;
  AxisView down_;
  uint8_t loud_;
  std::vector<uint8_t> pixels_;
};

/// The levels of a map of what an access touches.
enum Footprint : uint8_t { NoElement, Untouched, SkippedByMask, Touched };

CellMap footprint_map(const TensorAccess& access, const TileValues& lanes, const Region& region);
/// The smallest region that holds every element that the lanes address.
Region footprint_bounds(const TensorAccess& access);

}  // namespace tilescope::gui
