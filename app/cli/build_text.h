#pragma once

#include <string>
#include <vector>

#include "app/cli/terminal.h"
#include "core/report.h"

// What the commands say about a build.

namespace tilescope::cli {

/// The kernel, the target and the toolchain, on one line.
std::string heading_text(const Report& report);

/// The guessed values and how to change them; "" if there are none.
std::string guesses_text(const Report& report, const Stream& stream);

/// The rows "launch" and "resources", as far as they are known.
std::vector<std::vector<std::string>> build_rows(const Report& report);

}  // namespace tilescope::cli
