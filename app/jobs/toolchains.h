#pragma once

#include <vector>

#include "compiler/toolchain/catalog.h"
#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

/// Makes the request's change, if any, says in a note what it did, and lists every toolchain. For "available" it lists
/// the releases of one kind instead, the newest first, with an empty path for those that are not installed.
void toolchains(const JobRequest& request, Report& report, const JobObserver& observer);

/// Fills `report.toolchains`, warns if the list of added ones cannot be read, and gives the parts.
std::vector<toolchain::Part> list_toolchains(Report& report);

}  // namespace tilescope::jobs
