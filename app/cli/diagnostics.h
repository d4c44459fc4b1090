#pragma once

#include "core/report.h"

namespace tilescope::cli {

/// Writes each of the report's diagnostics to stderr, with its line of source, a caret, and the calls that led there.
void print_diagnostics(const Report& report);

}  // namespace tilescope::cli
