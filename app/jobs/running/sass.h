#pragma once

#include "core/report.h"

namespace tilescope::jobs {

/// The SASS of the report's binary, linked to the source, for a run that was built only as far as the cubin. It is
/// empty if the binary cannot be disassembled here.
Listing sass_of(const Report& report, const JobRequest& request);

}  // namespace tilescope::jobs
