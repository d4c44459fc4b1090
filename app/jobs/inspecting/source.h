#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/frontend.h"
#include "core/job.h"
#include "core/target.h"

namespace tilescope::jobs {

/// The request's kernel as the embedded front end reads it, from a source, a launch file or a saved report's copy of
/// them. It executes nothing of the user's. Throws InputError.
frontend::Program read_inspected_program(const JobRequest& request);

Target target_or_default(const std::string& arch);

/// "called at line 17" for each call through which `loc` was inlined. Files other than `file` are named.
std::vector<std::string> calls_text(const ir::Kernel& kernel, ir::Loc loc, const std::string& file);

}  // namespace tilescope::jobs
