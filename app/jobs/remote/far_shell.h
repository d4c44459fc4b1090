#pragma once

#include <string>
#include <string_view>

#include "core/process.h"

// Some runners, such as ssh, hand their words to a shell, and others, such as srun, do not; no quoting suits both. So
// the only word that we add is `sh`, and all else reaches that shell as a script on its stdin.

namespace tilescope::jobs {

constexpr std::string_view kIdentityCommand = "identity";
constexpr std::string_view kBuildNameCommand = "build-name";
constexpr std::string_view kFarWorkerCommand = "far-worker";

/// Tells this very file of the program from others of its version, and names its copies.
std::string build_name();

/// One word for a POSIX shell, whatever it holds.
std::string shell_quoted(std::string_view word);

/// What starts `sh` behind the runner; for "", on this machine. Throws MachineError if there is no such program.
Command far_shell_command(const std::string& runner);

/// Says "terminal", "missing" with any other version's name, or "found". After "found" it starts a worker for each
/// line "start", and says "ended" with the status of each.
std::string worker_script();

/// Says "machine" with its kind, unpacks the .tar.gz that follows, and says "copied" with the folder, or "unfit".
std::string unpacking_script();

}  // namespace tilescope::jobs
