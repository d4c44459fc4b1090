#pragma once

#include <string>

#include "core/report.h"

// Launch files for PTX that was taken from a build, which must have a launch and a binary.

namespace tilescope::gui {

/// Only what decides how it is assembled.
std::string assembly_launch_text(const Report& build, const std::string& ptx_path, const std::string& launch_path);

/// The same, with the build's grid, block, arguments and reference. Throws InputError if no launch file can say that.
std::string whole_launch_text(const Report& build, const std::string& ptx_path, const std::string& launch_path);

}  // namespace tilescope::gui
