#pragma once

#include <string>

#include "core/launch.h"

namespace tilescope {

/// A launch file that, saved at `path`, gives the same build as `launch`. Its guesses are marked.
std::string launch_file_text(const Launch& launch, const std::string& path);

/// The launch file that is used when `source` itself is opened.
std::string launch_file_beside(const std::string& source);

/// Whether writing to `path` would replace something, be it only a dangling link.
bool is_name_taken(const std::string& path);

}  // namespace tilescope
