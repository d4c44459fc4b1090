#pragma once

#include <span>

#include "app/jobs/running/check.h"

namespace tilescope::jobs {

/// An element on which an explanation would rest.
struct Suspect {
  const Tensor* tensor;
  int64_t index;
};

/// Those that are wrong, and those that have lost much precision.
std::vector<Suspect> suspects_of(const Assessment& assessment);

/// Says of each wrong output whose fault it is, and moves its finding to the line to blame. Adds `reduced-precision`
/// for an output that loses far more than its own rounding. `earlier` holds what the other checks of the run found.
void explain(const Evidence& evidence, const Abi& abi, std::string_view toolchain, std::span<const Diagnostic> earlier,
             Assessment& assessment);

}  // namespace tilescope::jobs
