#pragma once

#include <vector>

#include "app/jobs/tuning/space.h"

namespace tilescope::jobs {

/// Builds the space on all cores while the request's devices try what is built. Devices of one model share a ranking.
/// Fills the report's `tuning`, status and diagnostics, and gives the observer drafts of it, from this thread only.
void search(const JobRequest& request, const Space& space, Report& report, const JobObserver& observer);

}  // namespace tilescope::jobs
