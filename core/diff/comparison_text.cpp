#include "core/diff/comparison_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/report_text.h"

namespace tilescope {
namespace {

using Counts = std::vector<InstructionCount>;

std::string number_text(int64_t number) { return std::to_string(number); }

SummaryRow make_row(std::string section, std::string name, const std::vector<std::optional<int64_t>>& values,
                    std::string (*text)(int64_t)) {
  SummaryRow row{std::move(section), std::move(name)};
  std::optional<int64_t> first;
  for (const std::optional<int64_t>& value : values) {
    row.cells.push_back(value ? text(*value) : "-");
    if (!first) first = value;
    row.differs |= value && value != first;
    row.worse |= row.section == "resources" && value > first;
  }
  if (row.differs && values.size() == 2) {
    const int64_t change = *values[1] - *values[0];
    row.change = (change > 0 ? "+" : "-") + text(std::abs(change));
  }
  return row;
}

/// A row for each name that any side counts. A name that earlier sides lack goes before the next one that they have.
void add_rows(const Comparison& comparison, const std::string& section, Counts (*counts_of)(const CodeSummary&),
              std::vector<SummaryRow>& rows) {
  std::vector<Counts> sides;
  std::vector<std::string> names;
  for (const SideSummary& side : comparison.sides) {
    const Counts& counts = sides.emplace_back(counts_of(side.code));
    auto place = names.end();
    for (auto entry = counts.rbegin(); entry != counts.rend(); ++entry) {
      const auto found = std::ranges::find(names, entry->name);
      place = found != names.end() ? found : names.insert(place, entry->name);
    }
  }
  for (const std::string& name : names) {
    std::vector<std::optional<int64_t>> values(sides.size());
    for (size_t side = 0; side < sides.size(); ++side) {
      const auto found = std::ranges::find(sides[side], name, &InstructionCount::name);
      if (!comparison.sides[side].code.stage.empty()) values[side] = found == sides[side].end() ? 0 : found->count;
    }
    rows.push_back(make_row(section, name, values, number_text));
  }
}

Counts mix_of(const CodeSummary& code) {
  Counts counts = code.mix;
  if (!code.stage.empty()) counts.insert(counts.begin(), {"all " + code.stage, code.instructions});
  return counts;
}

Counts widths_of(const CodeSummary& code) {
  Counts counts;
  for (const AccessCount& access : code.accesses) {
    counts.push_back(
        {access.kind + (access.bits == 0 ? ", bulk" : fmt::format(", {}-bit", access.bits)), access.count});
  }
  return counts;
}

}  // namespace

std::vector<SummaryRow> summary_rows(const Comparison& comparison) {
  std::vector<SummaryRow> rows;
  const auto add_resource = [&](const char* name, int Resources::* member, std::string (*text)(int64_t)) {
    std::vector<std::optional<int64_t>> values;
    for (const SideSummary& side : comparison.sides) {
      values.emplace_back();
      if (side.code.resources) values.back() = *side.code.resources.*member;
    }
    rows.push_back(make_row("resources", name, values, text));
  };
  add_resource("registers", &Resources::registers, number_text);
  add_resource("spills", &Resources::spill_bytes, bytes_text);
  add_resource("shared memory", &Resources::shared_bytes, bytes_text);
  add_rows(comparison, "instructions", mix_of, rows);
  add_rows(comparison, "vector widths", widths_of, rows);
  add_rows(comparison, "tensor instructions", [](const CodeSummary& code) { return code.tensor; }, rows);
  return rows;
}

std::string group_name(const CodeGroups& groups, int variant) {
  constexpr size_t kLetters = 26;
  for (size_t index = 0; index < groups.size(); ++index) {
    if (std::ranges::find(groups[index], variant) == groups[index].end()) continue;
    return static_cast<char>('A' + index % kLetters) + (index < kLetters ? "" : std::to_string(index / kLetters + 1));
  }
  return "";
}

std::string source_change_text(const SourceChange& change) {
  return fmt::format("{} changed, {} → {} lines of {}", change.changed_lines, change.left_lines, change.right_lines,
                     change.stage);
}

}  // namespace tilescope
