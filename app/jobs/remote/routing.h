#pragma once

#include "core/job.h"
#include "core/report.h"

// Jobs whose device is behind a runner. What can be built is built here, for the GPU and driver there. The connection
// stays for the next job.

namespace tilescope::jobs {

/// Does the job and returns true, unless it is one for this machine alone or one that finds its own places.
bool route(const JobRequest& request, Report& report, const JobObserver& observer);

/// Whether the connection that is kept occupies a part of a cluster.
bool keeps_allocation();

/// Closes the connection, unless a job is using it. Any thread may call this.
void hang_up();

}  // namespace tilescope::jobs
