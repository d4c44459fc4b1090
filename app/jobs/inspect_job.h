#pragma once

#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

/// Answers `request.inspect` in `report.inspection`.
///
/// | what | asks for | by |
/// | map | a finer map of an output of this worker's last run | `tensor`, `region` |
/// | element | one element of it, with its writer | `tensor`, and `element` or the worst of `region` |
/// | program | what a place holds in one program | the place, `program`, `iterations`, the occurrence in `element` |
/// | layouts | every name's type and layouts | `file`: see inspecting/layouts.h |
///
/// The first two fail with `no-run` if the worker holds no run.
void inspect(const JobRequest& request, Report& report, const JobObserver& observer);

}  // namespace tilescope::jobs
