#include "app/cli/download_offer.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "app/cli/diagnostics.h"
#include "app/cli/execution.h"
#include "app/cli/terminal.h"
#include "core/missing_part.h"
#include "core/place.h"

namespace tilescope::cli {
namespace {

bool is_wanted(const Diagnostic& missing, const std::string& part) {
  return confirm(fmt::format("{}.\nDownload {} from PyPI{}?", missing.message.substr(0, missing.message.find(';')),
                             part, part.starts_with("triton") ? "" : ", under NVIDIA's licence"));
}

bool download(const std::string& part) {
  Invocation installing{.request = {.change = {"install", part}}};
  const Report report = execute_job(JobKind::Toolchains, installing);
  print_diagnostics(report);
  return report.status == ExitStatus::Success;
}

}  // namespace

bool offer_to_download(const std::vector<Diagnostic>& diagnostics, const Invocation& invocation) {
  if (isatty(STDIN_FILENO) == 0 || !err().is_terminal() || invocation.request.kind == JobKind::Toolchains) return false;
  // Behind a runner, it may be the other machine that lacks it.
  const std::vector<Place> places = parse_places(invocation.request.device);
  if (std::ranges::any_of(places, [](const Place& place) { return !place.runner.empty(); })) return false;
  static std::set<std::string> offered;
  for (const Diagnostic& diagnostic : diagnostics) {
    const std::optional<std::string> part = missing_part(diagnostic);
    if (part && offered.insert(*part).second) return is_wanted(diagnostic, *part) && download(*part);
  }
  return false;
}

}  // namespace tilescope::cli
