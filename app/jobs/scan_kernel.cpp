#include "app/jobs/scan_kernel.h"

#include "core/job_protocol.h"
#include "core/report_json.h"

namespace tilescope::jobs {
namespace {

std::optional<Diagnostic> obstacle_in(const Report& report) {
  for (const Diagnostic& error : report.diagnostics) {
    const bool is_lack = report.status == ExitStatus::MachineLacks &&
                         (error.code.starts_with("missing-") || error.code == "cannot-start");
    if (error.severity == Severity::Error && (is_lack || error.code == "usage")) return error;
  }
  return std::nullopt;
}

}  // namespace

ScanOutcome scan_kernel(const ScanOrder& order, WarmWorker& worker) {
  ScanOutcome outcome{order.index};
  const auto build = [&](std::string flags, std::vector<std::string> sets) {
    JobRequest job = order.build;
    job.sets = sets;
    Report report = worker.compile(job, order.timeout_seconds);
    // A launch file beside the source is for one kernel; that the others are guessed is no news.
    std::erase_if(report.diagnostics, [](const Diagnostic& note) {
      return note.code == "configs" || (note.code == "launch-ignored" && note.severity == Severity::Note);
    });
    outcome.builds.push_back(
        {std::move(flags), std::move(sets), report.status == ExitStatus::Success, report.diagnostics});
    return report;
  };
  const Report first = build("guessed", {});
  outcome.toolchain = first.toolchain;
  outcome.arch = first.arch;
  outcome.obstacle = obstacle_in(first);
  for (const Guess& guess : first.guesses) outcome.guessed.push_back(guess.name);
  for (const bool on : {false, true}) {
    std::vector<std::string> sets;
    bool differs = false;
    for (const Guess& guess : first.guesses) {
      if (guess.value != "true" && guess.value != "false") continue;
      sets.push_back(guess.name + (on ? "=True" : "=False"));
      differs = differs || (guess.value == "true") != on;
    }
    if (order.flags && differs) build(on ? "on" : "off", std::move(sets));
  }
  return outcome;
}

void transfer(JsonArchive& json, ScannedBuild& build) {
  json.field("flags", build.flags);
  json.field("sets", build.sets);
  json.field("ok", build.ok);
  json.field("diagnostics", build.diagnostics);
}

void transfer(JsonArchive& json, ScanOrder& order) {
  std::string request = encode_request(order.build);
  json.field("index", order.index);
  json.field("build", request);
  json.field("flags", order.flags);
  json.field("timeout_seconds", order.timeout_seconds);
  if (json.reading()) order.build = decode_request(request);
}

void transfer(JsonArchive& json, ScanOutcome& outcome) {
  json.field("index", outcome.index);
  json.field("toolchain", outcome.toolchain);
  json.field("arch", outcome.arch);
  json.field("guessed", outcome.guessed);
  json.field("builds", outcome.builds);
  json.field("obstacle", outcome.obstacle);
}

}  // namespace tilescope::jobs
