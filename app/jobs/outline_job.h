#pragma once

#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

/// Answers `request.outline` in `report.outline`, and executes nothing. Kernels are those of the files as saved, while
/// a definition is sought in the unsaved texts. `request.file` is the kernel's source, whose folders imports search.
void outline(const JobRequest& request, Report& report);

}  // namespace tilescope::jobs
