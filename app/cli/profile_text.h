#pragma once

#include <string>
#include <vector>

#include "core/report.h"

namespace tilescope::cli {

/// A report that has a profile, for stdout. `shown` names tables, "source" or "all"; none means the usual ones.
std::string profile_text(const Report& report, const Report* baseline, const std::vector<std::string>& shown);

}  // namespace tilescope::cli
