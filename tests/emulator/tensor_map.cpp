#include "tests/emulator/tensor_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "tests/emulator/emulator.h"
#include "tests/emulator/shared_memory.h"

namespace tilescope::emulator {
namespace {

/// By elemtype: u8, u16, u32, s32, u64, s64. The floating types, some of which round, are not known.
constexpr std::array<int64_t, 6> kElementBytes{1, 2, 4, 4, 8, 8};

int swizzle_span(uint32_t mode) { return mode == 0 ? 0 : kChunkBytes << mode; }

void require(bool holds, const char* what, int64_t value) {
  if (!holds) throw Error(fmt::format("bad tensor map or copy: {} is {}", what, value));
}

}  // namespace

std::span<const EncodedMap::Field> EncodedMap::fields() {
  static constexpr std::array<Field, 10> kFields{{
      {"global_address", offsetof(EncodedMap, global_address), 8},
      {"global_stride", offsetof(EncodedMap, global_stride), 8, kMaxRank - 1},
      {"global_dim", offsetof(EncodedMap, global_dim), 4, kMaxRank},
      {"box_dim", offsetof(EncodedMap, box_dim), 4, kMaxRank},
      {"element_stride", offsetof(EncodedMap, element_stride), 4, kMaxRank},
      {"rank", offsetof(EncodedMap, last_dimension), 4},
      {"elemtype", offsetof(EncodedMap, elemtype), 4},
      {"interleave_layout", offsetof(EncodedMap, interleave_layout), 4},
      {"swizzle_mode", offsetof(EncodedMap, swizzle_mode), 4},
      {"fill_mode", offsetof(EncodedMap, fill_mode), 4},
  }};
  return kFields;
}

void EncodedMap::check(std::span<const int32_t> corner) const {
  require(reserved == decltype(reserved){}, "a word that should have been zeroed", reserved[0] | reserved[1]);
  require(last_dimension + 1 == corner.size(), "the rank, unlike the copy's,", last_dimension + 1);
  require(elemtype < kElementBytes.size(), "elemtype", elemtype);
  require(interleave_layout == 0, "interleave_layout", interleave_layout);
  require(swizzle_mode <= 3, "swizzle_mode", swizzle_mode);
  require(fill_mode == 0, "fill_mode", fill_mode);
  require(global_address % kChunkBytes == 0, "global_address modulo 16", global_address % kChunkBytes);
  for (size_t i = 0; i < corner.size(); ++i) {
    require(global_dim[i] != 0, "a global_dim", 0);
    require(box_dim[i] >= 1 && box_dim[i] <= 256, "a box_dim", box_dim[i]);
    require(element_stride[i] == 1, "an element_stride", element_stride[i]);
    if (i == 0) continue;
    const uint64_t stride = global_stride[i - 1];
    require(stride % kChunkBytes == 0 && stride >> 40 == 0, "a global_stride", static_cast<int64_t>(stride));
  }
  const int64_t row = box_dim[0] * kElementBytes[elemtype];
  // A row narrower than the swizzle is allowed, but where it then lies is not documented.
  require(swizzle_mode == 0 ? row % kChunkBytes == 0 : row == swizzle_span(swizzle_mode), "the box's row in bytes",
          row);
  require(corner[0] * kElementBytes[elemtype] % kChunkBytes == 0, "the innermost coordinate", corner[0]);
}

size_t EncodedMap::box_bytes() const {
  size_t bytes = kElementBytes[elemtype];
  for (size_t i = 0; i <= last_dimension; ++i) bytes *= box_dim[i];
  return bytes;
}

void EncodedMap::for_each_piece(std::span<const int32_t> corner, uint32_t shared,
                                const std::function<void(uint64_t, size_t, size_t)>& visit) const {
  const int64_t element = kElementBytes[elemtype];
  const int64_t row_bytes = box_dim[0] * element;
  for (int64_t offset = 0, end = static_cast<int64_t>(box_bytes()); offset < end; offset += kChunkBytes) {
    const int64_t in_row = corner[0] * element + offset % row_bytes;
    int64_t size = in_row < 0 ? 0 : std::min<int64_t>(kChunkBytes, global_dim[0] * element - in_row);
    uint64_t address = global_address + in_row;
    int64_t row = offset / row_bytes;
    for (size_t i = 1; i < corner.size(); row /= box_dim[i++]) {
      const int64_t coordinate = corner[i] + row % box_dim[i];
      if (coordinate < 0 || coordinate >= global_dim[i]) size = 0;
      address += coordinate * global_stride[i - 1];
    }
    if (size > 0) visit(address, swizzled(shared + offset, swizzle_span(swizzle_mode)) - shared, size);
  }
}

}  // namespace tilescope::emulator
