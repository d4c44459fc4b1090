#include <algorithm>
#include <cctype>

#include "app/cli/commands.h"
#include "app/cli/diff_summary.h"
#include "app/cli/execution.h"
#include "app/jobs/remote/far_shell.h"
#include "core/diff/bisection.h"
#include "core/diff/limits.h"
#include "core/paths.h"
#include "core/place.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

using Row = std::vector<std::string>;

Row trial_row(const Trial& trial) {
  return {printable(trial.toolchain),
          trial.outcome == Outcome::Good  ? out().paint(Style::Good, "good")
          : trial.outcome == Outcome::Bad ? out().paint(Style::Bad, "bad")
                                          : out().paint(Style::Caution, "skipped"),
          printable(trial.detail) + (trial.installed ? out().paint(Style::Dim, " (newly installed)") : "")};
}

/// In the order of the versions, which reads better than that of the search.
std::string trials_text(const Bisection& bisection) {
  std::vector<Row> rows;
  for (const std::string& version : bisection.versions) {
    const auto trial = std::ranges::find(bisection.trials, version, &Trial::toolchain);
    if (trial != bisection.trials.end()) rows.push_back(trial_row(*trial));
  }
  std::string text = out().paint(Style::Bold, "Tried " + std::to_string(rows.size()) + " of " +
                                                  std::to_string(bisection.versions.size()) + " versions") +
                     '\n' + table_text(rows);
  rows.clear();
  for (const Trial& swap : bisection.swaps) rows.push_back(trial_row(swap));
  if (!rows.empty()) text += out().paint(Style::Bold, "With another ptxas") + '\n' + table_text(rows);
  return text;
}

std::string diff_command_text(const Report& report, const Invocation& invocation) {
  const JobRequest& request = invocation.request;
  Row words{"tilescope", "diff", invocation.output.empty() ? paths::for_display(request.file) : invocation.output};
  if (!words.back().ends_with(".json")) {
    const auto add = [&](const std::string& option, const std::string& value) {
      if (!value.empty()) words.insert(words.end(), {option, value});
    };
    add("--toolchain", report.bisection->last_good);
    add("--toolchain", report.bisection->first_bad);
    add("--kernel", request.kernel);
    add("--arch", request.arch);
    for (const std::string& setting : request.sets) add("--set", setting);
    if (parse_limit(report.bisection->on, "--on").needs_run()) words.emplace_back("--run");
    const Place place = parse_places(request.device).front();
    add("--device", place.device);
    if (request.seed != 0) add("--seed", std::to_string(request.seed));
    add("--python", request.python);
    add("--runner", place.runner);
  }
  words.insert(words.end(), {"--emit", "all"});
  std::ranges::transform(words, words.begin(), jobs::shell_quoted);
  return printable(join(words, " "));
}

std::string bisect_text(const Report& report, const Invocation& invocation) {
  if (!report.bisection || report.bisection->versions.empty()) return comparison_text(report);
  const Bisection& bisection = *report.bisection;
  if (bisection.first_bad.empty()) return trials_text(bisection) + '\n' + printable(bisection.conclusion) + ".\n";
  std::string attribution = printable(bisection.attribution);
  if (!attribution.empty()) attribution.front() = static_cast<char>(std::toupper(attribution.front()));
  return trials_text(bisection) + '\n' + out().paint(Style::Bold, printable(bisection.conclusion)) + ".\n" +
         attribution + ".\n\n" + comparison_text(report) + "\nFor the listings:\n  " +
         diff_command_text(report, invocation) + '\n';
}

}  // namespace

ExitStatus bisect_command(Invocation invocation) {
  check_report_path(invocation);
  return present_comparison(execute_job(JobKind::Bisect, invocation), invocation, bisect_text);
}

}  // namespace tilescope::cli
