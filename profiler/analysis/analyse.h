#pragma once

#include <vector>

#include "core/profile/analysis.h"
#include "core/report.h"

namespace tilescope::profiler {

/// Reads a build's listings, binary and launch, whatever toolchain made it. Needs no GPU, and never throws for code
/// that it does not understand: what it cannot tell it leaves out, and adds to `missing`.
Analysis analyse(const Report& build, std::vector<Missing>& missing);

}  // namespace tilescope::profiler
