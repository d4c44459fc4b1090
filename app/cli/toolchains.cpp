#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/diagnostics.h"
#include "app/cli/execution.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

std::string available_text(const std::vector<ToolchainEntry>& toolchains) {
  std::string text;
  for (const ToolchainEntry& toolchain : toolchains) {
    const std::string state = toolchain.problem.empty() ? toolchain.origin : "broken";
    text += printable(toolchain.id) +
            (toolchain.path.empty() ? "" : "  " + out().paint(Style::Good, printable(state))) + '\n';
  }
  return text;
}

std::string missing_front_ends_text(const std::vector<ToolchainEntry>& toolchains) {
  std::vector<std::string> kinds;
  for (const char* kind : {"triton", "cutile", "nvrtc", "ptxas"}) {
    if (std::ranges::count(toolchains, kind, &ToolchainEntry::kind) == 0) kinds.emplace_back(kind);
  }
  if (kinds.empty()) return {};
  return "\nNot found: " + join(kinds, ", ") + ". Fetch one with `tilescope toolchains install " + kinds[0] + "`.\n";
}

std::string toolchains_text(const std::vector<ToolchainEntry>& toolchains) {
  std::vector<std::vector<std::string>> rows;
  for (const ToolchainEntry& toolchain : toolchains) {
    const bool shows_version = toolchain.id.find(toolchain.version) == std::string::npos;
    rows.push_back({out().paint(toolchain.problem.empty() ? Style::Bold : Style::Bad, printable(toolchain.id)),
                    printable(toolchain.origin + (shows_version ? ", " + toolchain.version : "")),
                    out().paint(Style::Dim, printable(toolchain.path))});
    if (toolchain.problem.empty()) continue;
    rows.push_back({"", out().paint(Style::Bad, "broken: ") + printable(toolchain.problem)});
  }
  return table_text(rows);
}

}  // namespace

ExitStatus toolchains_command(Invocation invocation) {
  Report report = execute_job(JobKind::Toolchains, invocation);
  const std::string& action = invocation.request.change.action;
  std::string text;
  if (invocation.json) {
    text = report_to_json(report) + '\n';
  } else if (action == "available") {
    text = available_text(report.toolchains);
  } else if (action.empty() && !report.toolchains.empty()) {
    text = toolchains_text(report.toolchains) + missing_front_ends_text(report.toolchains);
  } else {
    // What the change did is this command's result.
    for (const Diagnostic& note : report.diagnostics) {
      if (note.severity == Severity::Note) text += printable(note.message) + '\n';
    }
    std::erase_if(report.diagnostics, [](const Diagnostic& note) { return note.severity == Severity::Note; });
  }
  print_diagnostics(report);
  out().write(text);
  return report.status;
}

}  // namespace tilescope::cli
