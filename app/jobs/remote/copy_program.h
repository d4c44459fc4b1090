#pragma once

#include <string>

#include "core/job.h"

namespace tilescope::jobs {

/// Packs what a worker needs of this installation, and unpacks it in the user's data folder behind the runner, where a
/// link looks first. Gives the folder. Throws MachineError, also if the program does not run there.
std::string copy_program(const std::string& runner, const JobObserver& observer);

}  // namespace tilescope::jobs
