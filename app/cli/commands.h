#pragma once

#include "app/cli/arguments.h"
#include "app/cli/terminal.h"
#include "core/report.h"

namespace tilescope::cli {

// Each command has a file of its own. It prints its results and gives the exit status, or throws a Failure.

ExitStatus compile_command(Invocation invocation);
ExitStatus run_command(Invocation invocation);
ExitStatus profile_command(Invocation invocation);
ExitStatus diff_command(Invocation invocation);
ExitStatus bisect_command(Invocation invocation);
ExitStatus scan_command(const Invocation& invocation);
ExitStatus export_command(Invocation invocation);
ExitStatus tune_command(Invocation invocation);
ExitStatus toolchains_command(Invocation invocation);
ExitStatus doctor_command(Invocation invocation);
/// Gives the command's own exit status, or dies of the signal that ended it.
ExitStatus capture_command(const CaptureRequest& request);
/// Becomes the window's process. With no display and no file, it shows the example in the terminal instead.
ExitStatus open_command(Invocation invocation);

}  // namespace tilescope::cli
