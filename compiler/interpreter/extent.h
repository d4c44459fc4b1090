#pragma once

#include <cstdint>
#include <vector>

#include "core/launch.h"

namespace tilescope::interpreter {

/// The bytes of a storage that one view covers. The gaps between its rows are outside it, unless its strides
/// interleave; then everything between its lowest and highest byte counts.
class Extent {
 public:
  Extent() = default;
  /// A whole storage.
  explicit Extent(uint64_t bytes) : span_(bytes), run_(bytes) {}
  explicit Extent(const TensorSpec& spec);

  /// `byte` counts from the start of the storage, and is huge where it would be negative.
  bool contains(uint64_t byte, uint64_t width) const {
    uint64_t offset = byte - lowest_;
    if (offset >= span_) return false;
    for (const Axis& axis : axes_) {
      if (offset / axis.stride >= axis.extent) return false;
      offset %= axis.stride;
    }
    return offset + width <= run_;
  }

  bool has_gaps() const { return !axes_.empty(); }

  /// Whether `byte` lies between the lowest and the highest.
  bool surrounds(uint64_t byte) const { return byte - lowest_ < span_; }

 private:
  struct Axis {
    uint64_t stride;
    uint64_t extent;
  };

  uint64_t lowest_ = 0;
  uint64_t span_ = 0;
  uint64_t run_ = 0;        ///< The length of each unbroken piece.
  std::vector<Axis> axes_;  ///< Those that leave gaps, widest first.
};

}  // namespace tilescope::interpreter
