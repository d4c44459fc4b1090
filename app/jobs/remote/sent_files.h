#pragma once

#include <set>
#include <string>

#include "app/jobs/remote/link.h"

namespace tilescope::jobs {

/// Sees to it that the far side has these files, and sends only contents that it has never had. Gives the folder to put
/// in front of their paths there: "" if both sides share them.
std::string send_files(Link& link, const std::set<std::string>& paths, const JobObserver& observer);

/// Copies the file `name` of the far side's scratch folder to `path`, whole or not at all, if there is one.
void fetch_file(Link& link, const std::string& name, const std::string& path);

}  // namespace tilescope::jobs
