#pragma once

#include <string>
#include <vector>

#include "core/report.h"

namespace tilescope::cli {

/// A row for each toolchain, and under a broken one its problem.
std::string toolchains_text(const std::vector<ToolchainEntry>& toolchains);

}  // namespace tilescope::cli
