#pragma once

#include <string_view>

namespace tilescope::jobs {

constexpr std::string_view kKeeperCommand = "keep-runner";

/// `tilescope keep-runner COMMAND...` runs a runner and gives its status. Our children are killed outright when we end,
/// which would leave a waiting srun's job in the queue; the keeper takes that blow, and the runner gets SIGTERM.
int keep_runner(char** command);

}  // namespace tilescope::jobs
