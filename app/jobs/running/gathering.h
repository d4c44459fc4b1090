#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "app/jobs/running/check.h"
#include "core/report.h"

// The steps in gathering evidence that a run and a search share.

namespace tilescope::jobs {

/// After this long, one program is taken to be endless.
constexpr double kProgramSeconds = 20;

/// False if the build's PTX shows that it does not.
bool may_use_tensor_cores(const Report& build);

/// What the checks of one interpretation found, once for each code and line.
std::vector<Diagnostic> findings_of(const Interpretation& run, const Evidence& evidence);

/// Whether the finding is that a program did not end. If it did on a GPU, then it was too slow here, or waits for a
/// program that runs later.
bool is_about_ending(const Diagnostic& finding);

bool has_stopped_interpretation(const Evidence& evidence);

/// Fills `evidence.nudged` by calling `interpret` with each Effort::nudge, if the kernel can have near ties and there
/// is room. Tells whether the evidence has them now.
bool look_for_near_ties(Evidence& evidence, const std::function<std::unique_ptr<Interpretation>(int nudge)>& interpret);

}  // namespace tilescope::jobs
