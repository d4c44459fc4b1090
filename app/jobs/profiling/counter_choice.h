#pragma once

#include <memory>

#include "core/profile/profile.h"
#include "core/report.h"
#include "profiler/cupti/counters.h"

namespace tilescope::jobs {

/// The metrics for one build on one chip, ready to collect.
struct CounterChoice {
  std::unique_ptr<profiler::cupti::CounterPlan> plan;
  std::vector<std::string> arithmetic;
  std::vector<std::string> asked;  ///< With their suffixes.
  std::vector<Missing> missing;
  std::vector<InputError> refusals;
};

/// Those behind the figures, those that count the arithmetic of `ptx`, which may be null, and those `asked` for.
CounterChoice choose_counters(const profiler::cupti::Library& library, const profiler::cupti::Chip& chip,
                              const Listing* ptx, const std::vector<std::string>& asked);

}  // namespace tilescope::jobs
