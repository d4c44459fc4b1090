#pragma once

#include "compiler/python/definitions.h"
#include "core/job.h"

namespace tilescope::jobs {

/// Of what stands at `request.outline.name` in Python, in a launch file, or in an #include of CUDA C++. Throws
/// InputError if a file on the way cannot be read.
python::Definition find_definition(const JobRequest& request, int sm);

}  // namespace tilescope::jobs
