#pragma once

#include "app/jobs/comparing/builds.h"
#include "core/run_comparison.h"

namespace tilescope::jobs {

/// Runs the variants that were built on the same inputs, in a worker of their own, and adds to each its verdict and
/// findings. One that faults or never ends is failed, and the others are run again without it.
RunComparison run_variants(Variants& variants, const JobRequest& request, const JobObserver& observer);

/// The same, with the requests for that worker given to `execute`.
using SavedRunner = std::function<Report(const JobRequest&)>;
RunComparison run_variants(Variants& variants, const JobRequest& request, const SavedRunner& execute);

/// Whether this is the request that `run_variants` sends to its worker, where `run_saved_variants` serves it.
bool is_run_of_variants(const JobRequest& request);
void run_saved_variants(const JobRequest& request, Report& report, const JobObserver& observer);

}  // namespace tilescope::jobs
