#pragma once

#include <optional>

#include "core/profile/analysis.h"
#include "core/report.h"

namespace tilescope::profiler {

/// What one block asks of an SM.
struct BlockNeeds {
  int threads = 0;
  int registers = 0;         ///< Of each thread.
  int64_t shared_bytes = 0;  ///< Static and dynamic, without what the system reserves.
};

/// Nothing for an architecture that is not known, or for no threads. `sm` is 90 for sm_90.
std::optional<Occupancy> occupancy_of(int sm, const BlockNeeds& needs);

/// With the grid's size. Nothing if the build has no binary.
std::optional<Occupancy> occupancy_of(const Report& build);

/// 90 for a build for sm_90a; 0 if it names no architecture.
int sm_of(const Report& build);

}  // namespace tilescope::profiler
