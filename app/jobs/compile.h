#pragma once

#include <optional>
#include <string_view>

#include "compiler/ir/kernel.h"
#include "core/job.h"
#include "core/report.h"
#include "core/target.h"

namespace tilescope::jobs {

// Jobs fill the report as they go and throw a Failure when they cannot go on, so the report keeps what was made.

/// The first half of a build, which needs no CUDA tool: fills the report's kernel, sources, launch, abi and "tile"
/// stage, and returns the tile IR. For a saved report, it restores all of that build, binary included; the tile IR is
/// then read back from the "tile" stage, and is absent if there is none.
std::optional<ir::Kernel> load_kernel(const JobRequest& request, Report& report, const JobObserver& observer);

/// The second half: every further stage up to `last_stage`. With "cubin" or "sass" the report gains its binary and
/// resources. Does nothing if the report already has a binary, as a saved one may.
void build_kernel(const ir::Kernel& kernel, const Target& target, std::string_view last_stage, Report& report,
                  const JobObserver& observer);

/// The target that the request names, else `gpu_sm` (90 for sm_90) if there is one, else sm_90. Notes it in the report.
Target choose_target(const JobRequest& request, std::optional<int> gpu_sm, Report& report);

void compile(const JobRequest& request, Report& report, const JobObserver& observer);

}  // namespace tilescope::jobs
