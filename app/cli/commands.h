#pragma once

#include <string>
#include <vector>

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

// What the commands share.

/// The status line, with a bar where the fraction is known.
std::string progress_text(const Progress& progress);

/// Does the job in a worker, showing its progress on a terminal.
Report execute_job(JobKind kind, Invocation& invocation);

/// On a terminal, asks about each runner that the diagnostics say lacks Tilescope. Tells whether it was copied to any.
bool offer_to_copy(const std::vector<Diagnostic>& diagnostics, const Invocation& invocation);

/// The kernel, the target and the toolchain, on one line.
std::string heading_text(const Report& report);

/// The guessed values and how to change them; "" if there are none.
std::string guesses_text(const Report& report, const Stream& stream);

/// The rows "launch" and "resources", as far as they are known.
std::vector<std::vector<std::string>> build_rows(const Report& report);

}  // namespace tilescope::cli
