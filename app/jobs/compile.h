#pragma once

#include <optional>
#include <string>

#include "compiler/ir/kernel.h"
#include "core/abi.h"
#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

// Jobs fill the report as they go and throw a Failure when they cannot go on, so the report keeps what was made.

struct BuildGoal {
  /// One of `kAllStages`, or "" for all. With "cubin" or later the report gains its binary and resources.
  std::string last_stage;
  std::optional<int> gpu_sm;  ///< 90 for sm_90: the target if the request names none.
};

/// Builds the request's file with the request's toolchain, or restores a saved report's build. Returns the tile IR, if
/// the embedded front end can read the source. Its parameters are `source_abi(report)`.
std::optional<ir::Kernel> build(const JobRequest& request, const BuildGoal& goal, Report& report,
                                const JobObserver& observer);

/// The parameters of the tile IR, which another toolchain's binary does not share.
inline Abi source_abi(const Report& report) { return without_scratch(report.model ? report.model->abi : report.abi); }

/// Adds the SASS to a build that has a binary, and says nothing on the way.
void disassemble(const JobRequest& request, Report& report);

void compile(const JobRequest& request, Report& report, const JobObserver& observer);

}  // namespace tilescope::jobs
