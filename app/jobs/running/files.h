#pragma once

#include <functional>
#include <string>

#include "core/report.h"

namespace tilescope::jobs {

/// Shows `visit` the path of each file that running the launch reads, and "" in some places that could hold one.
void for_each_file(Launch& launch, const std::function<void(std::string& path)>& visit);

/// For a report that was saved as `report_file`, perhaps on another machine: each file of its launch (the reference,
/// the tensors' data) that is not where it was is sought around the report. A find replaces the path, with a note.
void relocate_files(Report& report, const std::string& report_file);

/// Throws InputError if `path`, which `--save` is about to write, is a file that the launch reads.
void refuse_saving_over(Launch launch, const std::string& path);

/// Whether two launches pass the same values, wherever their files are.
bool same_values(const Launch& first, const Launch& second);

}  // namespace tilescope::jobs
