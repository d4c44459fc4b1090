#pragma once

#include <string>
#include <vector>

#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

/// The builds of a comparison, side by side with where they came from.
struct Variants {
  std::vector<Report> reports;
  std::vector<std::string> files;
};

/// Builds the sides as far as the request's last stage, each in a worker; one that fails keeps the failure in its
/// report. A saved report is taken as it is, and a saved diff stands for all of its sides. Sides that name no target
/// get that of the GPU with `gpu_sm`, or failing that of the first saved report.
Variants build_sides(const std::vector<Side>& sides, const JobRequest& request, std::optional<int> gpu_sm,
                     const JobObserver& observer);

/// The first error of a report, on one line; "" if it has none.
std::string first_error_line(const Report& report);

}  // namespace tilescope::jobs
