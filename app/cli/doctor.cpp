#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/diagnostics.h"
#include "app/cli/execution.h"
#include "core/place.h"

namespace tilescope::cli {
namespace {

std::string findings_text(const Report& report, const std::string& runner) {
  std::vector<std::vector<std::string>> machine;
  std::vector<std::vector<std::string>> toolchains{
      {out().paint(Style::Good, "ok"), out().paint(Style::Bold, "embedded"), "built in"}};
  for (const HealthCheck& check : report.checks) {
    const bool is_toolchain = std::ranges::count(report.toolchains, check.name, &ToolchainEntry::id) > 0;
    auto& rows = is_toolchain ? toolchains : machine;
    const std::string state =
        check.ok ? out().paint(Style::Good, "ok") : out().paint(Style::Bad, is_toolchain ? "unfit" : "missing");
    rows.push_back({state, out().paint(Style::Bold, printable(check.name)), printable(check.detail)});
    if (check.ok) continue;
    if (!is_toolchain) rows.push_back({"", "", out().paint(Style::Dim, "needed for: ") + check.needed_for});
    if (!check.cure.empty()) rows.push_back({"", "", out().paint(Style::Dim, "to fix: ") + printable(check.cure)});
  }
  return (runner.empty() ? "This machine" : "The machine behind `" + printable(runner) + "`") + '\n' +
         table_text(machine) + "\nToolchains (`tilescope toolchains` shows where each is)\n" + table_text(toolchains);
}

}  // namespace

ExitStatus doctor_command(Invocation invocation) {
  const Report report = execute_job(JobKind::Doctor, invocation);
  print_diagnostics(report);
  if (invocation.json) {
    out().write(report_to_json(report) + '\n');
  } else if (!report.checks.empty()) {
    out().write(findings_text(report, parse_places(invocation.request.device).front().runner));
  }
  return report.status;
}

}  // namespace tilescope::cli
