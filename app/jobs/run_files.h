#pragma once

#include <string>

#include "core/report.h"

namespace tilescope::jobs {

/// For a report that was saved as `report_file`, perhaps on another machine: each file of its launch (the reference,
/// the tensors' data) that is not where it was is sought around the report. A find replaces the path, with a note.
void relocate_files(Report& report, const std::string& report_file);

/// Whether two launches pass the same values, wherever their files are.
bool same_values(const Launch& first, const Launch& second);

}  // namespace tilescope::jobs
