#include "app/cli/profile_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "app/cli/build_text.h"
#include "app/cli/terminal.h"
#include "app/cli/text_width.h"
#include "core/paths.h"
#include "core/profile/heat.h"
#include "core/profile/profile.h"
#include "core/profile/tables.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

constexpr std::string_view kUsual = " summary counters roofline occupancy shared accesses loops spills source advice ";
constexpr size_t kCodeWidth = 72;
constexpr int kBarWidth = 10;
/// Lines with no samples are left out of the source where there are more than this many in a row.
constexpr int kLongestGap = 4;

std::string title_text(std::string_view title) { return '\n' + out().paint(Style::Bold, title) + '\n'; }

/// Between the 2nd and the 98th percentile, so that one outlier does not squeeze the rest.
std::string distribution_text(std::vector<double> samples) {
  constexpr std::array<std::string_view, 9> kLevels{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::ranges::sort(samples);
  const double low = samples[samples.size() / 50];
  const double high = samples[samples.size() - 1 - samples.size() / 50];
  std::array<int, 24> counts{};
  for (const double sample : samples) {
    const double place = high > low ? (sample - low) / (high - low) : 0.5;
    if (place >= 0 && place <= 1) ++counts[std::lround(place * (counts.size() - 1))];
  }
  const int most = std::max(1, std::ranges::max(counts));
  std::string bars;
  for (const int count : counts) bars += kLevels[(count * 8 + most - 1) / most];
  return fmt::format("{} {} {}", duration_text(low), bars, duration_text(high));
}

std::string head_text(const Report& report, const Report* baseline) {
  const Profile& profile = *report.profile;
  std::vector<std::vector<std::string>> rows = build_rows(report);
  if (profile.device) rows.push_back({"device", printable(profile.device->id + " (" + profile.device->name + ")")});
  if (profile.timing) {
    rows.push_back({"time", out().paint(Style::Bold, printable(profile_headline(report)))});
    rows.push_back({"spread", distribution_text(profile.timing->samples_us) +
                                  fmt::format(", in {} samples", profile.timing->samples_us.size())});
  }
  if (const std::string change = baseline != nullptr ? baseline_headline(report, *baseline) : ""; !change.empty()) {
    rows.push_back({"baseline", out().paint(Style::Bold, change)});
  }
  return heading_text(report) + table_text(rows) + guesses_text(report, out());
}

std::string plain_table_text(const Table& table) {
  if (table.rows.empty()) return title_text(table.title) + "  " + printable(table.note) + '\n';
  std::vector<std::vector<std::string>> rows;
  if (table.header.size() > 2) {
    rows.emplace_back();
    for (const std::string& title : table.header) rows.back().push_back(out().paint(Style::Dim, title));
  }
  for (const TableRow& row : table.rows) {
    rows.emplace_back();
    for (const Cell& cell : row.cells) rows.back().push_back(printable(cell.text));
  }
  return title_text(table.title) + table_text(rows);
}

std::vector<std::string> source_row(int number, std::string_view code, const LineHeat* heat) {
  std::vector<std::string> row{"", "", fmt::format("{:>4}", number), shortened(printable(code), kCodeWidth)};
  if (heat == nullptr) return row;
  const Heat& shown = heat->inlined.samples > heat->own.samples ? heat->inlined : heat->own;
  const double share = heat->own.share + heat->inlined.share;
  row[0] = fmt::format("{:5.1f}%", 100 * share);
  row[1] = out().paint(Style::Caution, std::string(std::lround(std::min(share, 1.0) * kBarWidth), '#'));
  if (share >= 0.02) row.push_back(out().paint(Style::Dim, printable(shown.reasons_text(2))));
  return row;
}

std::string source_text(const Report& report) {
  const std::vector<LineHeat> heat = source_heat(report);
  std::string text;
  for (const SourceText& source : report.sources) {
    const std::vector<std::string_view> lines = split_lines(source.text);
    std::map<int, const LineHeat*> hot;
    for (const LineHeat& line : heat) {
      if (line.position.file == source.file && line.position.line <= lines.size()) hot[line.position.line] = &line;
    }
    std::vector<std::vector<std::string>> rows;
    int last = 0;
    for (const auto& [number, line] : hot) {
      const bool is_near = last > 0 && number - last <= kLongestGap + 1;
      if (last > 0 && !is_near) rows.push_back({"", "", " ..."});
      for (++last; is_near && last < number; ++last) rows.push_back(source_row(last, lines[last - 1], nullptr));
      rows.push_back(source_row(number, lines[number - 1], line));
      last = number;
    }
    if (rows.empty()) continue;
    text += title_text("Samples in " + printable(paths::for_display(source.file))) + table_text(rows);
  }
  return text;
}

std::string advice_text(const Table& table, const Profile& profile) {
  if (profile.advice.empty()) return plain_table_text(table);
  std::string text = title_text(table.title);
  for (const Advice& advice : profile.advice) {
    const std::string place = position_text({advice.position.file, advice.position.line});
    text += fmt::format("  {}{} [{}]\n    {}\n    {} {}\n", printable(place.empty() ? "" : place + ": "),
                        out().paint(Style::Caution, printable(advice.problem)), printable(advice.code),
                        printable(advice.evidence), out().paint(Style::Good, "try:"), printable(advice.change));
  }
  return text;
}

std::string missing_text(const std::vector<Missing>& missing) {
  std::vector<std::vector<std::string>> rows;
  for (size_t i = 0; i < missing.size(); ++i) {
    const bool repeats = i > 0 && missing[i - 1].why == missing[i].why;
    rows.push_back(
        {out().paint(Style::Caution, printable(missing[i].part)), repeats ? "likewise" : printable(missing[i].why)});
  }
  return rows.empty() ? "" : title_text("Missing") + table_text(rows);
}

}  // namespace

std::string profile_text(const Report& report, const Report* baseline, const std::vector<std::string>& shown) {
  const auto wants = [&](const std::string& name) {
    return shown.empty() ? is_listed(kUsual, name)
                         : std::ranges::count(shown, name) + std::ranges::count(shown, "all") > 0;
  };
  std::string text = head_text(report, baseline);
  std::string advice;
  std::string instead_of_source;
  for (const Table& table : tables_of(report, baseline)) {
    if (table.name == "lines" && report.profile->sampling) instead_of_source = plain_table_text(table);
    if (!wants(table.name)) continue;
    if (table.name == "advice") {
      advice = advice_text(table, *report.profile);
    } else if (!table.rows.empty() || !shown.empty()) {
      text += plain_table_text(table);
    }
  }
  if (wants("source")) {
    const std::string source = source_text(report);
    text += source.empty() ? instead_of_source : source;
  }
  // What to do about it comes last, where a terminal leaves it in view.
  return text + missing_text(report.profile->missing) + advice;
}

}  // namespace tilescope::cli
