#include "core/report_text.h"

#include <fmt/core.h>

#include <array>

#include "core/paths.h"

namespace tilescope {

std::string_view name_of(Severity severity) {
  return severity == Severity::Error ? "error" : severity == Severity::Warning ? "warning" : "note";
}

std::string position_text(const SourcePosition& position) {
  if (position.file.empty()) return {};
  std::string text = paths::for_display(position.file);
  if (position.line > 0) text += ":" + std::to_string(position.line);
  if (position.line > 0 && position.column > 0) text += ":" + std::to_string(position.column);
  return text;
}

std::string diagnostic_text(const Diagnostic& diagnostic) {
  const std::string place = position_text(diagnostic.position);
  const std::string_view first_line = std::string_view(diagnostic.message).substr(0, diagnostic.message.find('\n'));
  return fmt::format("{}{}{}: {} [{}]", place, place.empty() ? "" : ": ", name_of(diagnostic.severity), first_line,
                     diagnostic.code);
}

std::string resources_text(const Resources& resources) {
  return fmt::format("{} registers, {}, {}", resources.registers,
                     resources.spill_bytes == 0 ? "no spills" : bytes_text(resources.spill_bytes) + " spilled",
                     resources.shared_bytes == 0 ? "no shared memory" : bytes_text(resources.shared_bytes) + " shared");
}

std::string verdict_text(const Report& report) {
  if (!report.run) return {};
  const RunResult& run = *report.run;
  std::string text = fmt::format("{} on {}", name_of(run.verdict),
                                 run.device == "cpu"       ? "the CPU"
                                 : run.device_name.empty() ? run.device
                                                           : run.device_name);
  if (run.time_us) text += ", " + duration_text(*run.time_us);
  if (!run.summary.empty()) text += ": " + run.summary;
  return text;
}

std::string bytes_text(int64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  std::string number = fmt::format("{:.1f}", amount);
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return number + " " + kUnits[unit];
}

std::string duration_text(double microseconds) {
  constexpr std::array kUnits{"µs", "ms", "s"};
  double amount = microseconds;
  size_t unit = 0;
  for (; amount >= 999.5 && unit + 1 < kUnits.size(); ++unit) amount /= 1000;
  return fmt::format("{:.{}f} {}", amount, amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2, kUnits[unit]);
}

}  // namespace tilescope
