#include <algorithm>
#include <csignal>

#include "app/cli/commands.h"
#include "app/cli/diagnostics.h"
#include "app/jobs/dispatch.h"
#include "app/jobs/remote/array_pipe.h"
#include "app/jobs/remote/far_shell.h"
#include "app/jobs/remote/keeper.h"
#include "app/jobs/remote/link_messages.h"
#include "app/jobs/running/sanitized_launch.h"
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
    case Command::Tune: return tune_command(invocation);
    case Command::Toolchains: return toolchains_command(invocation);
    case Command::Capture: return capture_command(invocation.capture);
    case Command::Export: return export_command(invocation);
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
  if (std::ranges::count(words, "--json") > 0) {
    // Not through `out()`, which may be what failed.
    const std::string json = report_to_json(report);
    std::puts((out().is_terminal() ? printable(json) : json).c_str());
  }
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

/// The commands that only Tilescope itself gives.
std::optional<int> run_helper(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  if (argc == 2 && name == toolchain::kNvrtcCommand) return toolchain::serve_nvrtc();
  if (argc == 3 && name == jobs::kSanitizedLaunchCommand) return jobs::serve_sanitized_launch(argv[2]);
  if (argc == 2 && name == jobs::kIdentityCommand) return std::puts(jobs::link_identity().c_str()) < 0 ? 1 : 0;
  if (argc == 2 && name == jobs::kBuildNameCommand) return std::puts(jobs::build_name().c_str()) < 0 ? 1 : 0;
  if (argc == 2 && name == jobs::kFarWorkerCommand) worker::serve_far_side(jobs::execute);
  if (argc >= 3 && name == jobs::kKeeperCommand) return jobs::keep_runner(argv + 2);
  if (argc == 6 && name == jobs::kArrayPipeCommand) return jobs::serve_array_pipe(argv[2], argv[4]);
  if (argc == 3 && name == jobs::kArrayTaskCommand) return jobs::serve_array_task(argv[2]);
  return std::nullopt;
}

}  // namespace
}  // namespace tilescope::cli

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, [](int) {});  // A write past `ulimit -f` then fails, as on a full disk.
  if (const std::optional<int> status = tilescope::cli::run_helper(argc, argv)) return *status;
  return static_cast<int>(tilescope::cli::run_program({argv + 1, argv + argc}));
}
