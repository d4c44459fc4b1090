#pragma once

#include <string>
#include <vector>

#include "app/jobs/running/check.h"
#include "app/jobs/running/gpu.h"

namespace tilescope::jobs {

struct RepeatCheck {
  int launches = 0;
  std::vector<std::string> varying;
  std::vector<Diagnostic> findings;  ///< `out-of-bounds` from the guard zones, and `nondeterministic`.
};

/// Repeats the launch that has just given `evidence.gpu` (docs/gpu-runs.md). Throws profiler::KernelFault.
RepeatCheck check_repeats(LoadedBuild& loaded, const Evidence& evidence, const Report& report,
                          const JobRequest& request);

}  // namespace tilescope::jobs
