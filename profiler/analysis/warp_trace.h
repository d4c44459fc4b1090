#pragma once

#include <map>
#include <vector>

#include "core/report.h"
#include "profiler/analysis/warp_values.h"

// The addresses that real warps of the launch would use, found by following the PTX's integer arithmetic with the
// launch's arguments. Whatever is loaded from memory is unknown, and so is every address that depends on it.

namespace tilescope::profiler {

/// One warp's one turn at a memory instruction.
struct WarpAccess {
  bool is_shared = false;
  std::array<uint64_t, kLanes> addresses{};
  LaneSet lanes = 0;          ///< Those that take part; never none. A mask that depends on data counts as true.
  std::string tensor;         ///< "" for shared memory.
  uint64_t unaligned_by = 0;  ///< As in WarpValue, of the address and the mask.
};

/// By line of the PTX listing, from 1: the first few turns of the first warp that was seen to get there. A copy has
/// one access for each of its sides.
using WarpTrace = std::map<int, std::vector<WarpAccess>>;

/// Empty if the build has no PTX, binary or launch.
WarpTrace trace_warps(const Report& build);

}  // namespace tilescope::profiler
