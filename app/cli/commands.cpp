#include "app/cli/commands.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "app/cli/diagnostics.h"
#include "app/cli/download_offer.h"
#include "app/jobs/remote/connection.h"
#include "app/worker/client.h"
#include "core/paths.h"
#include "core/place.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

constexpr int kBarWidth = 20;

/// "128 x 2", without the trailing ones.
template <class Extent>
std::string extents_text(const std::array<Extent, 3>& extents) {
  std::vector<std::string> parts;
  for (const Extent extent : extents) parts.push_back(std::to_string(extent));
  while (parts.size() > 1 && parts.back() == "1") parts.pop_back();
  return join(parts, " x ");
}

/// Only what the language lets its user choose, or what its compiler chose instead.
std::string launch_text(const Launch& launch, const std::optional<Binary>& binary) {
  std::string text = "grid " + extents_text(launch.grid);
  if (launch.language == Language::Triton) {
    text += fmt::format(", num_warps {}, num_stages {}", launch.options.num_warps, launch.options.num_stages);
  } else if (launch.block) {
    text += ", block " + extents_text(*launch.block);
  } else if (binary && launch.language != Language::CuTile) {  // The driver chooses a tile kernel's block.
    // A cuTile kernel is launched with a block of one thread, which the driver replaces.
    const bool has_shape = binary->block && *binary->block != std::array{1, 1, 1};
    text += ", block " + extents_text(has_shape ? *binary->block : std::array{binary->threads, 1, 1});
  }
  if (binary && extents_text(binary->cluster) != "1") text += ", cluster " + extents_text(binary->cluster);
  if (launch.shared_bytes > 0) text += ", " + bytes_text(launch.shared_bytes) + " dynamic shared";
  return text;
}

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
  if (is_stopped && offer_to_download(report.diagnostics, invocation)) return execute_job(kind, invocation);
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
      return found.code == "runner-missing" && found.message.starts_with(jobs::runner_name(runner));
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

std::string heading_text(const Report& report) {
  std::string details = " in " + paths::for_display(report.source_file);
  if (report.binary) details += ", for " + report.arch + (report.arch_from_gpu ? " (the local GPU)" : "");
  if (!report.toolchain.empty()) details += ", by " + report.toolchain;
  return out().paint(Style::Bold, printable(report.kernel)) + printable(details) + '\n';
}

std::string guesses_text(const Report& report, const Stream& stream) {
  if (report.guesses.empty()) return {};
  std::vector<std::vector<std::string>> rows;
  for (const Guess& guess : report.guesses) rows.push_back({printable(guess.name), "= " + printable(guess.value)});
  return stream.paint(Style::Caution, "guessed") + " (change with --set NAME=EXPR, or in a launch file):\n" +
         table_text(rows);
}

std::vector<std::vector<std::string>> build_rows(const Report& report) {
  std::vector<std::vector<std::string>> rows;
  if (report.launch) rows.push_back({"launch", launch_text(*report.launch, report.binary)});
  if (report.resources) {
    const std::string text = resources_text(*report.resources);
    rows.push_back({"resources", report.resources->spill_bytes > 0 ? out().paint(Style::Caution, text) : text});
  }
  return rows;
}

}  // namespace tilescope::cli
