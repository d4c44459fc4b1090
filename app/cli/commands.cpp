#include "app/cli/commands.h"

#include <fmt/core.h>

#include "app/worker/client.h"
#include "core/paths.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::cli {

Report execute_job(JobKind kind, Invocation& invocation) {
  invocation.request.kind = kind;
  worker::ClientOptions options{.runner = invocation.runner, .worker = {paths::executable(), "worker"}};
  options.progress = [](const Progress& progress) { err().show_status(printable(progress.phase) + "..."); };
  options.print = [](std::string_view text) {
    err().show_status("");
    err().write(text);
  };
  Report report = worker::execute_in_worker(invocation.request, options);
  err().show_status("");
  return report;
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
  if (report.launch) {
    const Launch& launch = *report.launch;
    std::vector<std::string> extents;
    for (const int64_t extent : launch.grid) extents.push_back(std::to_string(extent));
    while (extents.size() > 1 && extents.back() == "1") extents.pop_back();
    rows.push_back({"launch", fmt::format("grid {}, num_warps {}, num_stages {}", join(extents, " x "),
                                          launch.options.num_warps, launch.options.num_stages)});
  }
  if (report.resources) {
    const std::string text = resources_text(*report.resources);
    rows.push_back({"resources", report.resources->spill_bytes > 0 ? out().paint(Style::Caution, text) : text});
  }
  return rows;
}

}  // namespace tilescope::cli
