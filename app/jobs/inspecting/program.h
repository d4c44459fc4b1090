#pragma once

#include "core/inspection.h"
#include "core/job.h"

namespace tilescope::jobs {

/// Interprets one program alone on the launch's inputs, to tell what a place in the source holds. It reads the source
/// with the embedded front end whatever the toolchain, so it executes nothing of the user's. The inputs are kept for
/// the next question.
PlaceValues inspect_program(const JobRequest& request, const JobObserver& observer);

}  // namespace tilescope::jobs
