#pragma once

#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

/// Does one job in this process. Whatever stops it becomes the report's status and last diagnostic.
Report execute(const JobRequest& request, const JobObserver& observer = {});

}  // namespace tilescope::jobs
