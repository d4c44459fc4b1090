#pragma once

#include "core/inspection.h"
#include "core/job.h"

namespace tilescope::jobs {

class LaunchRun;

/// For the report of a run: an overview of the errors of each output that was compared.
Inspection survey_run(const LaunchRun& run);

/// Answers a query for a map or an element. To find an element's writer it may interpret more programs.
Inspection inspect_run(LaunchRun& run, const InspectQuery& query, const JobObserver& observer);

}  // namespace tilescope::jobs
