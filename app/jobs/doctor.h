#pragma once

#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

/// Fills the report's checks and toolchains. What the machine lacks is a finding, not a failure of the job.
void doctor(const JobRequest& request, Report& report, const JobObserver& observer);

}  // namespace tilescope::jobs
