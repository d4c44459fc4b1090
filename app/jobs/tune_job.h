#pragma once

#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

/// Searches configurations (docs/tuning.md). Builds and kernels run in workers of its own, so the command line calls
/// it in its own process.
void tune(const JobRequest& request, Report& report, const JobObserver& observer);

}  // namespace tilescope::jobs
