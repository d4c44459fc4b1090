#include "core/report_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/paths.h"

namespace tilescope {
namespace {

std::string_view cause_text(std::string_view cause) {
  if (cause == "logic") return "the kernel computes something other than the reference";
  if (cause == "precision") return "the kernel's logic is right, but it loses too much to rounding";
  if (cause == "toolchain") return "the compiled code does not do what the source says";
  if (cause == "fault") return "another finding explains it";
  return "the results do not tell whose fault it is";
}

}  // namespace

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

std::string share_text(double share) {
  if (share < 10) return share > 0 && share < 0.005 ? "<1%" : fmt::format("{:.0f}%", 100 * share);
  return share > 1e300 ? "beyond any" : fmt::format("{:.3g}x", share);
}

std::string tolerance_text(const Tolerance& tolerance) {
  if (tolerance.rtol == 0 && tolerance.atol == 0) return "exact";
  return fmt::format("rtol {:.2g}, atol {:.2g}", tolerance.rtol, tolerance.atol);
}

std::vector<std::string> output_remarks(const RunResult& run, const OutputResult& output) {
  std::vector<std::string> remarks;
  const Tolerance& tolerance = output.tolerance;
  if (!output.cause.empty()) remarks.push_back(fmt::format("cause: {} ({})", output.cause, cause_text(output.cause)));
  if (output.compared > 0 && !tolerance.origin.empty()) {
    remarks.push_back(fmt::format("tolerance: {}{}", tolerance.origin,
                                  tolerance.detail.empty() ? "" : " (" + tolerance.detail + ")"));
  }
  if (output.near_ties > 0) {
    remarks.push_back(fmt::format(
        "near ties: {} (they pass only because a comparison or a rounding may fall either way)", output.near_ties));
  }
  if (std::ranges::count(run.varying, output.name) > 0) {
    remarks.push_back(fmt::format("varies: its bits differed among {} launches", run.repeats));
  }
  return remarks;
}

std::string repeats_text(const RunResult& run) {
  std::string text;
  if (run.repeats > 1) {
    text = run.varying.empty() ? fmt::format("{} launches gave the same bits", run.repeats)
                               : fmt::format("{} launches differed in {}", run.repeats, fmt::join(run.varying, ", "));
  }
  if (run.sanitized) text += std::string(text.empty() ? "" : "; ") + "compute-sanitizer ran it to its end";
  return text;
}

std::string number_text(DType dtype, double value) {
  if (std::isnan(value)) return "nan";
  if (!is_float(dtype) && value == std::floor(value)) return fmt::format("{:.0f}", value);
  return fmt::format("{:.{}g}", value, dtype == DType::F64 ? 15 : byte_size(dtype) >= 4 ? 8 : 5);
}

std::string element_text(std::string_view tensor, const std::vector<int64_t>& coordinates) {
  return coordinates.empty() ? std::string(tensor) : fmt::format("{}[{}]", tensor, fmt::join(coordinates, ", "));
}

std::string program_text(const std::vector<int64_t>& program, const std::array<int64_t, 3>& grid) {
  size_t axes = std::min(program.size(), grid.size());
  while (axes > 1 && grid[axes - 1] == 1) --axes;
  if (axes == 1) return std::to_string(program.front());
  return fmt::format("({})", fmt::join(program.begin(), program.begin() + static_cast<ptrdiff_t>(axes), ", "));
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
