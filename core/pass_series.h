#pragma once

#include "core/listing.h"

namespace tilescope {

/// Whether the entry is a compiler's input, and so has no earlier one to be compared with.
inline bool starts_series(const std::vector<PassOutput>& passes, size_t index) {
  return index == 0 || passes[index].name == "input";
}

}  // namespace tilescope
