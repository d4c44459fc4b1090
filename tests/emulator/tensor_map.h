#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace tilescope::emulator {

/// A tensor map as it lies in memory. The real encoding is secret, so this one is made up. Dimension 0 is the
/// innermost.
struct EncodedMap {
  static constexpr int kMaxRank = 5;

  uint64_t global_address;
  std::array<uint64_t, kMaxRank - 1> global_stride;  ///< In bytes, from dimension 1 on.
  std::array<uint32_t, kMaxRank> global_dim;
  std::array<uint32_t, kMaxRank> box_dim;
  std::array<uint32_t, kMaxRank> element_stride;
  uint32_t last_dimension;
  uint32_t elemtype;
  uint32_t interleave_layout;
  uint32_t swizzle_mode;
  uint32_t fill_mode;
  std::array<uint32_t, 2> reserved;

  /// What tensormap.replace can change.
  struct Field {
    std::string_view name;
    size_t offset;
    size_t bytes;
    size_t count = 1;  ///< With more than one, an operand says which.
  };
  static std::span<const Field> fields();

  /// Throws Error unless cuTensorMapEncodeTiled would accept the map, and a copy can start at `corner`.
  void check(std::span<const int32_t> corner) const;

  size_t box_bytes() const;

  /// Calls `visit` with each piece of the box that is inside the tensor: its global address, its offset from `shared`,
  /// where the box lies in shared memory, and its size.
  void for_each_piece(std::span<const int32_t> corner, uint32_t shared,
                      const std::function<void(uint64_t, size_t, size_t)>& visit) const;
};
static_assert(sizeof(EncodedMap) == 128);

}  // namespace tilescope::emulator
