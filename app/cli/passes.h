#pragma once

#include <string>

#include "app/cli/arguments.h"
#include "core/report.h"

namespace tilescope::cli {

/// The list of the report's passes with what each changed, or the diffs of those that --pass names. Throws InputError
/// if it names none, or if the report has no passes.
std::string passes_text(const Report& report, const Invocation& invocation);

}  // namespace tilescope::cli
