#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "profiler/analysis/ptx_kernel.h"

// PTX's integer and predicate arithmetic, for the 32 lanes of a warp at once.

namespace tilescope::profiler {

constexpr int kLanes = 32;

/// One bit for each lane.
using LaneSet = uint32_t;
constexpr LaneSet kAllLanes = ~LaneSet{0};

constexpr bool has_lane(LaneSet lanes, int lane) { return (lanes >> lane & 1) != 0; }

/// One register. A lane's bits above the register's width mean nothing.
struct WarpValue {
  std::array<uint64_t, kLanes> lanes{};
  LaneSet known = 0;
  /// One bit for each of the Abi's first 64 parameters that is no multiple of 16, and that reaches this value's low
  /// bits.
  uint64_t unaligned_by = 0;

  static WarpValue uniform(uint64_t value);
  /// The known lanes whose lowest bit is set.
  LaneSet true_lanes() const;
};

/// The values of the instruction's results, given those of all the terms after its first operand. Empty for an
/// instruction that is not modelled, such as any on floats.
std::vector<WarpValue> compute(const PtxInstruction& instruction, std::span<const WarpValue> sources);

}  // namespace tilescope::profiler
