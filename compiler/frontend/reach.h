#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "compiler/ir/kernel.h"
#include "core/binary.h"

namespace tilescope::frontend {

struct Reach {
  double bytes = 0;  ///< From the pointer that the kernel is given to the end of the last element it may touch.
  bool written = false;
};

/// Estimates how far a launch reaches into each tensor that it touches, by interval arithmetic that ignores masks.
/// Not a proof: loaded integers are taken to be zero, as in a guessed launch, and loops to advance evenly.
std::map<std::string, Reach> estimate_reach(const ir::Kernel& kernel, const Abi& abi,
                                            const std::array<int64_t, 3>& grid);

}  // namespace tilescope::frontend
