#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "app/cli/build_text.h"
#include "app/cli/commands.h"
#include "app/cli/diagnostics.h"
#include "app/cli/execution.h"
#include "core/inspection.h"
#include "core/paths.h"
#include "core/place.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

constexpr size_t kWorstShown = 5;

std::string used_text(const OutputResult& output) {
  return output.mismatched > 0 && output.tolerance_used <= 1 ? "not finite" : share_text(output.tolerance_used);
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
                    tolerance_text(tolerance), is_exact ? "-" : used_text(output)});
  }
  return rows.size() == 1 ? "" : '\n' + table_text(rows);
}

std::string remarks_text(const RunResult& run) {
  std::vector<std::vector<std::string>> rows;
  for (const OutputResult& output : run.outputs) {
    std::string name = printable(output.name);
    for (const std::string& remark : output_remarks(run, output)) {
      rows.push_back({std::exchange(name, {}), printable(remark)});
    }
  }
  return rows.empty() ? "" : '\n' + table_text(rows);
}

/// Of the outputs that failed.
std::string worst_text(const Report& report) {
  if (report.inspection == nullptr || !report.launch) return {};
  std::vector<std::vector<std::string>> rows(1);
  for (const char* title : {"worst element", "value", "expected", "error", "used", "program", "store"}) {
    rows.front().push_back(out().paint(Style::Dim, title));
  }
  for (const OutputResult& output : report.run->outputs) {
    const OutputErrors* errors = report.inspection->find(output.name);
    for (size_t i = 0; errors != nullptr && !output.passed && i < std::min(errors->worst.size(), kWorstShown); ++i) {
      const ElementError& element = errors->worst[i];
      if (!grade::fails(element.grade)) break;
      std::vector<std::string>& row = rows.emplace_back(element_cells(output, element, report.launch->grid));
      for (std::string& cell : row) cell = printable(cell);
    }
  }
  return rows.size() == 1 ? "" : '\n' + table_text(rows);
}

std::string result_text(const Report& report, const JobRequest& request) {
  const RunResult& run = *report.run;
  std::vector<std::vector<std::string>> rows = build_rows(report);
  rows.push_back({"device", run.device + (run.device_name.empty() ? "" : " (" + printable(run.device_name) + ")")});
  if (const std::string runner = parse_places(request.device).front().runner; !runner.empty()) {
    rows.push_back({"runner", printable(runner)});
  }
  if (run.time_us) {
    rows.push_back({"time", out().paint(Style::Bold, duration_text(*run.time_us)) +
                                fmt::format(", the median of {} launches with L2 flushed", run.timed_launches)});
  }
  if (const std::string repeats = repeats_text(run); !repeats.empty()) rows.push_back({"checks", printable(repeats)});
  if (!request.save.empty() && !run.outputs.empty()) rows.push_back({"saved in", paths::for_display(request.save)});
  return (report.kernel.empty() ? "" : heading_text(report)) + table_text(rows) + guesses_text(report, out()) +
         outputs_text(run.outputs) + remarks_text(run) + worst_text(report) + '\n' + verdict_label(report) + ": " +
         printable(run.summary) + '\n';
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
