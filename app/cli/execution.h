#pragma once

#include <string>
#include <vector>

#include "app/cli/arguments.h"
#include "core/report.h"

// How a command has its job done.

namespace tilescope::cli {

/// The status line, with a bar where the fraction is known.
std::string progress_text(const Progress& progress);

/// Does the job in a worker, showing its progress on a terminal.
Report execute_job(JobKind kind, Invocation& invocation);

/// On a terminal, asks about each runner that the diagnostics say lacks Tilescope. Tells whether it was copied to any.
bool offer_to_copy(const std::vector<Diagnostic>& diagnostics, const Invocation& invocation);

}  // namespace tilescope::cli
