#pragma once

#include <string>

#include "core/report.h"

namespace tilescope::cli {

/// Writes the report's launch as a launch file that gives the same build, with its guesses marked, and returns where:
/// at `path`, or if that is "" beside the source. Throws InputError rather than replace a file.
std::string save_launch(const Report& report, const std::string& path);

}  // namespace tilescope::cli
