#pragma once

#include "app/jobs/profiling/warm_gpu.h"
#include "app/jobs/running/sides.h"

namespace tilescope::jobs {

/// Throws InputError for an unknown mode.
profiler::CacheMode cache_mode_of(const ProfileOptions& options);

/// The request's, if it names one. Throws InputError if that is no profile.
std::optional<Report> read_baseline(const JobRequest& request);

/// Whether `measure` records a time under that name.
bool is_measuring_step(std::string_view name);

/// Times a build that `prepare_to_run` has accepted, samples its stalls and reads its counters. Throws if it cannot
/// even be timed; after that, a part that fails is named as missing.
void measure(const BuiltSide& side, const profiler::DeviceInfo& device, const Report* baseline,
             const JobRequest& request, const JobObserver& observer, Profile& profile);

}  // namespace tilescope::jobs
