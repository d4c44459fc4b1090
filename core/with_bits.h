#pragma once

#include <cstdint>

#include "core/dtype.h"

namespace tilescope {

/// Calls `action` with a zero of the unsigned type that is as wide as an element of `dtype`.
template <typename Action>
auto with_bits(DType dtype, const Action& action) {
  switch (byte_size(dtype)) {
    case 1: return action(uint8_t{});
    case 2: return action(uint16_t{});
    case 4: return action(uint32_t{});
    default: return action(uint64_t{});
  }
}

}  // namespace tilescope
