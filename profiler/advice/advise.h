#pragma once

#include <vector>

#include "core/profile/profile.h"
#include "core/report.h"

namespace tilescope::profiler {

/// `build.profile` must be set. Measurements, where it has them, rank the advice and silence what does not matter.
std::vector<Advice> advise(const Report& build);

}  // namespace tilescope::profiler
