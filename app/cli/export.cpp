#include "app/export/export.h"

#include "app/cli/build_text.h"
#include "app/cli/commands.h"
#include "app/cli/diagnostics.h"
#include "app/cli/execution.h"
#include "core/file.h"
#include "core/paths.h"

namespace tilescope::cli {
namespace {

std::string summary_text(const Report& report, const ExportResult& result) {
  std::vector<std::vector<std::string>> rows{{"wrote", printable(paths::for_display(result.path))},
                                             {result.form == "repro" ? "run" : "call", printable(result.usage)}};
  for (const ExportResult::Term& term : result.contract) rows.push_back({term.label, printable(term.text)});
  return heading_text(report) + table_text(rows) + guesses_text(report, out());
}

/// A saved report is read here for a reproducer, which wants what its run found, and its seed.
Report build_for(exporting::Request& request, Invocation& invocation) {
  const bool is_saved = request.input.ends_with(".json");
  const JobRequest& job = invocation.request;
  const bool asks_for_change = !(job.sets.empty() && job.kernel.empty() && job.arch.empty() && job.toolchain.empty());
  if (is_saved && request.form == "repro" && !asks_for_change) {
    Report saved = report_from_json(read_file(request.input), request.input);
    saved.kind = JobKind::Compile;
    if (saved.run && request.seed == 0) request.seed = saved.run->seed;
    saved.run.reset();
    saved.inspection.reset();
    return saved;
  }
  invocation.request.last_stage = "cubin";
  return execute_job(JobKind::Compile, invocation);
}

}  // namespace

ExitStatus export_command(Invocation invocation) {
  const ExportChoices& chosen = invocation.exporting;
  const JobRequest& job = invocation.request;
  const bool is_saved = job.file.ends_with(".json");
  if (!is_saved && !chosen.built_with.empty()) {
    throw InputError("usage", "--built-with is for saved reports; use --set");
  }
  exporting::Request request{.form = chosen.form,
                             .name = chosen.name,
                             .path = invocation.output,
                             .input = job.file,
                             .settings = is_saved ? chosen.built_with : job.sets,
                             .fixed_sizes = chosen.fixed_sizes,
                             .force = chosen.force,
                             .seed = job.seed};
  check_request(request);
  Report report = build_for(request, invocation);
  ExportResult result;
  // A failed build is what a reproducer is often for.
  const bool records_failure =
      request.form == "repro" && (report.launch || (report.status == ExitStatus::BadInput && !report.kernel.empty()));
  if (report.status == ExitStatus::Success || records_failure) {
    try {
      result = export_kernel(report, request);
      report.status = ExitStatus::Success;
      for (Diagnostic& found : report.diagnostics) found.severity = std::min(found.severity, Severity::Warning);
    } catch (const Failure& failure) {
      std::erase_if(report.diagnostics, [&](const Diagnostic& found) { return found.message == failure.what(); });
      report.fail(failure);
    }
  }
  if (invocation.json) out().write(export_to_json(report, result) + '\n');
  print_diagnostics(report);
  if (!invocation.json && !result.path.empty()) out().write(summary_text(report, result));
  return report.status;
}

}  // namespace tilescope::cli
