#include "app/cli/execution.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "app/cli/diagnostics.h"
#include "app/cli/download_offer.h"
#include "app/cli/terminal.h"
#include "app/jobs/remote/connection.h"
#include "app/worker/client.h"
#include "core/paths.h"
#include "core/place.h"

namespace tilescope::cli {
namespace {

constexpr int kBarWidth = 20;

Report execute_with_progress(const JobRequest& request) {
  worker::ClientOptions options{.worker = {paths::executable(), "worker"}};
  options.progress = [](const Progress& progress) { err().show_status(progress_text(progress)); };
  options.print = [](std::string_view text) {
    err().show_status("");
    err().write(text);
  };
  Report report = worker::execute_in_worker(request, options);
  err().show_status("");
  return report;
}

}  // namespace

std::string progress_text(const Progress& progress) {
  const std::string phase = printable(progress.phase.substr(0, progress.phase.find('\n')));
  if (!progress.fraction || !(*progress.fraction >= 0)) return phase + "...";
  const double done = std::min(*progress.fraction, 1.0);
  return fmt::format("[{:.<{}}] {:3.0f}% {}", std::string(static_cast<size_t>(done * kBarWidth), '#'), kBarWidth,
                     100 * done, phase);
}

Report execute_job(JobKind kind, Invocation& invocation) {
  invocation.request.kind = kind;
  Report report = execute_with_progress(invocation.request);
  const bool is_stopped = report.status == ExitStatus::MachineLacks;
  const bool may_lack_a_part = is_stopped || kind == JobKind::Profile;  // Without CUPTI, a profile goes on.
  if (may_lack_a_part && offer_to_download(report.diagnostics, invocation)) return execute_job(kind, invocation);
  if (is_stopped && offer_to_copy(report.diagnostics, invocation)) return execute_with_progress(invocation.request);
  return report;
}

bool offer_to_copy(const std::vector<Diagnostic>& diagnostics, const Invocation& invocation) {
  if (isatty(STDIN_FILENO) == 0 || !err().is_terminal()) return false;
  std::set<std::string> runners;
  for (const Place& place : parse_places(invocation.request.device)) runners.insert(place.runner);
  bool has_copied = false;
  for (const std::string& runner : runners) {
    const auto missing = std::ranges::find_if(diagnostics, [&](const Diagnostic& found) {
      return found.code == "no-tilescope" && found.message.starts_with(jobs::runner_name(runner));
    });
    if (missing == diagnostics.end()) continue;
    const std::string cause = missing->message.substr(0, missing->message.find('\n'));
    if (!confirm(cause + ".\nCopy this Tilescope to your data folder there?")) continue;
    const Report copied =
        execute_with_progress({.kind = JobKind::Doctor, .device = places_text({{"", runner}}), .change = {"copy"}});
    print_diagnostics(copied);
    has_copied = has_copied || copied.status == ExitStatus::Success;
  }
  return has_copied;
}

}  // namespace tilescope::cli
