#include <fmt/core.h>

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/diagnostics.h"
#include "core/paths.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

std::string share_text(const OutputResult& output) {
  const double used = output.tolerance_used;
  if (output.mismatched > 0 && used <= 1) return "not finite";
  return used > 10 ? fmt::format("{:.3g}x", used) : fmt::format("{:.0f}%", 100 * used);
}

/// "pass", or "fail (out-of-bounds, mismatch)": the findings themselves may have scrolled away.
std::string verdict_label(const Report& report) {
  const Verdict verdict = report.run->verdict;
  std::vector<std::string> codes;
  for (const Diagnostic& found : report.diagnostics) {
    if (found.severity == Severity::Error && std::ranges::count(codes, found.code) == 0) codes.push_back(found.code);
  }
  const Style style = verdict == Verdict::Pass ? Style::Good : verdict == Verdict::Fail ? Style::Bad : Style::Caution;
  return out().paint(style, name_of(verdict)) + (codes.empty() ? "" : " (" + join(codes, ", ") + ")");
}

std::string outputs_text(const std::vector<OutputResult>& outputs) {
  std::vector<std::vector<std::string>> rows(1);
  for (const char* title : {"output", "dtype", "compared", "wrong", "max error", "tolerance", "used"}) {
    rows.front().push_back(out().paint(Style::Dim, title));
  }
  for (const OutputResult& output : outputs) {
    if (output.compared == 0) continue;
    const Tolerance& tolerance = output.tolerance;
    const bool is_exact = tolerance.rtol == 0 && tolerance.atol == 0;
    rows.push_back({out().paint(output.passed ? Style::Bold : Style::Bad, printable(output.name)),
                    std::string(name_of(output.dtype)),
                    output.compared == output.elements ? fmt::format("all {}", output.elements)
                                                       : fmt::format("{} of {}", output.compared, output.elements),
                    std::to_string(output.mismatched), fmt::format("{:.3g}", output.max_abs_error),
                    is_exact ? "exact" : fmt::format("rtol {:.2g}, atol {:.2g}", tolerance.rtol, tolerance.atol),
                    is_exact ? "-" : share_text(output)});
  }
  return rows.size() == 1 ? "" : '\n' + table_text(rows);
}

std::string result_text(const Report& report, const JobRequest& request) {
  const RunResult& run = *report.run;
  std::vector<std::vector<std::string>> rows = build_rows(report);
  rows.push_back({"device", run.device + (run.device_name.empty() ? "" : " (" + printable(run.device_name) + ")")});
  if (run.time_us) {
    rows.push_back({"time", out().paint(Style::Bold, duration_text(*run.time_us)) +
                                fmt::format(", the median of {} launches with L2 flushed", run.timed_launches)});
  }
  if (!request.save.empty() && !run.outputs.empty()) rows.push_back({"saved in", paths::for_display(request.save)});
  return (report.kernel.empty() ? "" : heading_text(report)) + table_text(rows) + guesses_text(report, out()) +
         outputs_text(run.outputs) + '\n' + verdict_label(report) + ": " + printable(run.summary) + '\n';
}

}  // namespace

ExitStatus run_command(Invocation invocation) {
  const Report report = execute_job(JobKind::Run, invocation);
  print_diagnostics(report);
  if (invocation.json) {
    out().write(report_to_json(report) + '\n');
  } else if (report.run) {
    out().write(result_text(report, invocation.request));
  } else {
    err().write(guesses_text(report, err()));
  }
  return report.status;
}

}  // namespace tilescope::cli
