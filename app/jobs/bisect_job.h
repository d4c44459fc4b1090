#pragma once

#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

/// Finds the first version between the request's good and bad toolchains that changes the kernel, installing those that
/// it needs, and says which half of the toolchain did it. A saved bisection is reopened instead.
void bisect(const JobRequest& request, Report& report, const JobObserver& observer);

}  // namespace tilescope::jobs
