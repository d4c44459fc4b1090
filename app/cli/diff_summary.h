#pragma once

#include <string>

#include "app/cli/arguments.h"
#include "core/report.h"

// What `diff` and `bisect` both print, of a report that has a comparison.

namespace tilescope::cli {

/// The sides, then what differs: resources, instructions, stages, source lines, outputs and time. Three or more sides
/// give a matrix, with a row for each.
std::string comparison_text(const Report& report);

/// Saves the report if -o asks for it, prints it if --json does, and prints its diagnostics. `text` is for people.
ExitStatus present_comparison(Report report, const Invocation& invocation,
                              std::string (*text)(const Report&, const Invocation&));

/// Throws InputError if -o would overwrite an input, which is better found before the work than after.
void check_report_path(const Invocation& invocation);

}  // namespace tilescope::cli
