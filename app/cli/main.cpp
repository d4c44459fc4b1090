#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/diagnostics.h"
#include "app/jobs/dispatch.h"
#include "app/jobs/sanitized_launch.h"
#include "app/worker/server.h"
#include "compiler/toolchain/nvrtc/nvrtc_process.h"

namespace tilescope::cli {
namespace {

ExitStatus dispatch(const Invocation& invocation) {
  using Command = Invocation::Command;
  switch (invocation.command) {
    case Command::Open: return open_command(invocation);
    case Command::Compile: return compile_command(invocation);
    case Command::Run: return run_command(invocation);
    case Command::Profile: return profile_command(invocation);
    case Command::Diff: return diff_command(invocation);
    case Command::Bisect: return bisect_command(invocation);
    case Command::Scan: return scan_command(invocation);
    case Command::Toolchains: return toolchains_command(invocation);
    case Command::Capture: return capture_command(invocation.capture);
    case Command::Doctor: return doctor_command(invocation);
    case Command::Worker: worker::serve(jobs::execute);
    case Command::Print: out().write(invocation.text); break;
  }
  return ExitStatus::Success;
}

/// A failure outside any job. The words may not have parsed, so --json is looked for by hand.
ExitStatus report_failure(const Failure& failure, const std::vector<std::string>& words) {
  Report report;
  if (!words.empty()) report.kind = parse_job_kind(words.front()).value_or(JobKind::Compile);
  report.fail(failure);
  if (std::ranges::count(words, "--json") > 0) std::puts(report_to_json(report).c_str());
  print_diagnostics(report);
  return report.status;
}

ExitStatus run_program(const std::vector<std::string>& words) {
  try {
    return dispatch(parse_arguments(words));
  } catch (const Failure& failure) {
    return report_failure(failure, words);
  } catch (const std::exception& error) {
    return report_failure(InternalError(std::string("unexpected exception: ") + error.what()), words);
  }
}

}  // namespace
}  // namespace tilescope::cli

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == tilescope::toolchain::kNvrtcCommand) return tilescope::toolchain::serve_nvrtc();
  if (argc == 3 && argv[1] == tilescope::jobs::kSanitizedLaunchCommand) {
    return tilescope::jobs::serve_sanitized_launch(argv[2]);
  }
  return static_cast<int>(tilescope::cli::run_program({argv + 1, argv + argc}));
}
