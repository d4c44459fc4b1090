#pragma once

#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

/// Builds the request's sides and compares them; runs them too if it is asked to, or a limit needs it. A lone saved
/// diff or bisection is reopened instead. The status is 1 for a crossed limit, and else the worst of any side or of a
/// limit that could not be measured.
void diff(const JobRequest& request, Report& report, const JobObserver& observer);

/// Puts at the top of a report what its variants say: the kernel, the guesses, and their diagnostics under their
/// labels.
void summarize_variants(Report& report);

}  // namespace tilescope::jobs
