#include "app/cli/commands.h"
#include "app/cli/diagnostics.h"

namespace tilescope::cli {
namespace {

std::string findings_text(const Report& report) {
  std::vector<std::vector<std::string>> checks;
  for (const HealthCheck& check : report.checks) {
    const std::string state = check.ok ? out().paint(Style::Good, "ok") : out().paint(Style::Bad, "missing");
    checks.push_back({state, out().paint(Style::Bold, check.name), printable(check.detail)});
    if (check.ok) continue;
    checks.push_back({"", "", out().paint(Style::Dim, "needed for: ") + check.needed_for});
    if (!check.cure.empty()) checks.push_back({"", "", out().paint(Style::Dim, "to fix: ") + printable(check.cure)});
  }
  std::vector<std::vector<std::string>> toolchains;
  for (const ToolchainEntry& toolchain : report.toolchains) toolchains.push_back({toolchain.id, toolchain.path});
  return "This machine\n" + table_text(checks) + "\nToolchains\n" + table_text(toolchains);
}

}  // namespace

ExitStatus doctor_command(Invocation invocation) {
  const Report report = execute_job(JobKind::Doctor, invocation);
  print_diagnostics(report);
  if (invocation.json) {
    out().write(report_to_json(report) + '\n');
  } else if (!report.checks.empty()) {
    out().write(findings_text(report));
  }
  return report.status;
}

}  // namespace tilescope::cli
