#include "core/profile/cells.h"

#include <algorithm>
#include <cmath>

#include "core/file.h"
#include "core/profile/profile.h"
#include "core/report.h"
#include "core/text.h"

namespace tilescope {

Cell number_cell(std::optional<double> value, std::string_view unit) {
  if (!value) return {"missing"};
  if (unit == "%") return {fmt::format("{:.1f}%", *value), value};
  if (unit == "KiB") return size_cell(std::llround(*value));
  if (unit == "µs") return {duration_text(*value), value};
  if (!unit.empty() || std::abs(*value) >= 1e6) return {rate_text(*value, unit), value};
  return {std::abs(*value) >= 100 ? fmt::format("{:.0f}", *value) : fmt::format("{:.3g}", *value), value};
}

Cell place_cell(const SourcePosition& position) {
  return {position.line > 0 ? fmt::format("{}:{}", file_name_of(position.file), position.line) : "-"};
}

Cell code_cell(const Report& report, const SourcePosition& position) {
  const SourceText* source = report.source(position.file);
  if (source == nullptr) return {};
  const std::vector<std::string_view> lines = split_lines(source->text);
  return {position.line >= 1 && position.line <= lines.size() ? std::string(trim(lines[position.line - 1])) : ""};
}

std::string why_missing(const Report& report, std::string_view part) {
  const std::vector<Missing>& missing = report.profile->missing;
  auto found = std::ranges::find(missing, part, &Missing::part);
  if (found == missing.end()) found = std::ranges::find(missing, "time", &Missing::part);
  return found != missing.end() ? "missing: " + found->why : "missing";
}

}  // namespace tilescope
