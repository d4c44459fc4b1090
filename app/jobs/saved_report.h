#pragma once

#include <optional>

#include "compiler/ir/kernel.h"
#include "core/job.h"
#include "core/report.h"

namespace tilescope::jobs {

bool names_saved_report(const JobRequest& request);

/// From the request's unsaved texts, else from the disk.
Report read_saved_report(const JobRequest& request, const std::string& file);

/// The tile IR of a report from that file, if it has any. Throws InputError if it is damaged.
std::optional<ir::Kernel> tile_ir_of(const Report& report, const std::string& file);

/// Puts the build of the report that the request names into `report`, and reads its tile IR back, if it has any.
/// Throws InputError if the file holds no build, or if the request asks for a different one.
std::optional<ir::Kernel> restore_build(const JobRequest& request, Report& report);

}  // namespace tilescope::jobs
