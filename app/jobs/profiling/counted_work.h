#pragma once

#include "core/profile/profile.h"
#include "core/report.h"
#include "profiler/cupti/counters.h"

namespace tilescope::jobs {

/// The chip's metrics that count the kinds of arithmetic which this PTX does, or with none, any. Each costs passes.
std::vector<std::string> arithmetic_metrics(const Listing* ptx, const profiler::cupti::Chip& chip);

/// From those and the traffic of DRAM.
std::optional<Work> work_from_counters(const Profile& profile, const std::vector<std::string>& arithmetic);

}  // namespace tilescope::jobs
