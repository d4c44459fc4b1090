#pragma once

#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

/// Builds, runs, validates and, on a GPU, times one launch (docs/validation.md). A failed check sets the report's
/// status and adds its findings; anything else that stops the job is thrown as a Failure.
///
/// After a diagnostic with code `gpu-fault`, this process cannot use a GPU again.
void run(const JobRequest& request, Report& report, const JobObserver& observer);

class LaunchRun;

/// This process's last run, which is kept for questions about its outputs. Null if it compared nothing.
LaunchRun* last_run();

}  // namespace tilescope::jobs
