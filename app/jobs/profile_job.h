#pragma once

#include "core/report.h"

namespace tilescope::jobs {

/// Builds one launch, analyses its code and, on a GPU, measures it (docs/profiling.md). It validates nothing. Whatever
/// cannot be had is named in the profile's `missing`, and the rest goes on.
void profile(const JobRequest& request, Report& report, const JobObserver& observer);

}  // namespace tilescope::jobs
