#pragma once

#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

/// One step of a search on this worker's device (core/tuning/options.h). The problem stays set up for the next step.
void trial(const JobRequest& request, Report& report, const JobObserver& observer);

}  // namespace tilescope::jobs
