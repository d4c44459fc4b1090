#include "app/cli/diff_summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/cli/build_text.h"
#include "app/cli/diagnostics.h"
#include "app/cli/output_file.h"
#include "app/cli/terminal.h"
#include "app/cli/text_width.h"
#include "core/diff/beside_code.h"
#include "core/diff/comparison_text.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

using Row = std::vector<std::string>;
using Table = std::vector<Row>;

constexpr size_t kMostSourceLines = 5;
constexpr size_t kSourceWidth = 70;

std::string dim(std::string_view text) { return out().paint(Style::Dim, text); }
std::string label_of(const Report& report, int variant) { return printable(report.variants.at(variant).label); }

std::string section(std::string_view title, const Table& rows) {
  return rows.empty() ? "" : '\n' + out().paint(Style::Bold, title) + '\n' + table_text(rows);
}

bool all_agree(const Report& report, std::string Report::* field) {
  const Report& first = report.variants.at(report.comparison->sides.front().variant);
  return std::ranges::all_of(report.comparison->sides, [&](const SideSummary& side) {
    return report.variants.at(side.variant).*field == first.*field;
  });
}

/// A report with only those of the kernel, its file, the target and the toolchain that all builds have in common.
Report common_origin(const Report& report) {
  const Report& first = report.variants.at(report.comparison->sides.front().variant);
  Report common;
  for (const auto field : {&Report::kernel, &Report::source_file, &Report::arch, &Report::toolchain}) {
    if (all_agree(report, field)) common.*field = first.*field;
  }
  return common;
}

/// "add in add.py, for sm_90a, by embedded", less what `said` has.
std::string origin_text(const Report& build, const Report& said) {
  Row parts;
  const std::string file = build.source_file.empty() ? "" : paths::for_display(build.source_file);
  if (said.source_file.empty() && !file.empty() && file != build.label) parts.push_back("in " + file);
  if (said.arch.empty() && !build.arch.empty()) parts.push_back("for " + build.arch);
  if (said.toolchain.empty() && !build.toolchain.empty()) parts.push_back("by " + build.toolchain);
  return printable((said.kernel.empty() && !build.kernel.empty() ? build.kernel + " " : "") + join(parts, ", "));
}

std::string sides_text(const Report& report) {
  const Report common = common_origin(report);
  Table rows;
  for (size_t i = 0; i < report.variants.size() && report.variants.size() == 2; ++i) {
    const bool is_built = std::ranges::count(report.comparison->sides, i, &SideSummary::variant) > 0;
    rows.push_back({i == 0 ? out().paint(Style::Removed, "-") : out().paint(Style::Added, "+"), label_of(report, i),
                    is_built ? dim(origin_text(report.variants[i], common)) : out().paint(Style::Bad, "not built")});
  }
  return out().paint(Style::Bold, common.kernel.empty() ? "Builds" : printable(common.kernel)) + " " +
         origin_text(common, {.kernel = common.kernel}) + '\n' + table_text(rows);
}

/// A column for each of `columns`, which index Comparison::sides. Rows that agree are dimmed.
std::string counts_table(const std::vector<SummaryRow>& summary, const std::vector<int>& columns, const Row& titles) {
  if (summary.empty()) return {};
  Table rows{{""}};
  for (const std::string& title : titles) rows.front().push_back(out().paint(Style::Bold, title));
  rows.front().emplace_back();
  std::string current = "resources";
  for (const SummaryRow& row : summary) {
    if (row.section != current) rows.push_back({row.section});
    current = row.section;
    Row cells{(current == "resources" ? "" : "  ") + printable(row.name)};
    for (const int column : columns) cells.push_back(row.cells.at(column));
    if (!row.differs) std::ranges::transform(cells, cells.begin(), dim);
    cells.push_back(row.change.empty() ? "" : out().paint(row.worse ? Style::Bad : Style::Bold, row.change));
    rows.push_back(std::move(cells));
  }
  return '\n' + table_text(rows);
}

Table stage_rows(const Comparison& comparison) {
  Table rows;
  for (const StageChange& change : comparison.changes) {
    const std::string text = counts_text(change.counts);
    rows.push_back({printable(change.stage), is_same_code(change.counts.likeness) ? dim(text) : text});
  }
  return rows;
}

Table source_rows(const Comparison& comparison) {
  Table rows;
  for (const SourceChange& change : comparison.source_changes) {
    if (rows.size() == kMostSourceLines) break;
    rows.push_back({printable(fmt::format("{}:{}", file_name_of(change.file), change.line)),
                    printable(source_change_text(change)), dim(shortened(printable(change.text), kSourceWidth))});
  }
  return rows;
}

/// Why two builds are not the same code although their last listings are, or "".
std::string hidden_difference(const Report& report, int left, int right) {
  const Report& before = report.variants.at(left);
  const Report& after = report.variants.at(right);
  if (before.stages.empty() || after.stages.empty()) return {};
  const std::string& stage = after.stages.back().name;
  const bool looks_same = std::ranges::any_of(report.comparison->changes, [&](const StageChange& change) {
    return change.right == right && change.stage == stage && is_same_code(change.counts.likeness);
  });
  return looks_same ? join(differences_beside_code(before, after), ", ") : "";
}

std::string pair_text(const Report& report) {
  const Comparison& comparison = *report.comparison;
  const bool is_same = comparison.groups.size() == 1;
  std::vector<SummaryRow> summary = summary_rows(comparison);
  if (is_same) std::erase_if(summary, [](const SummaryRow& row) { return row.section != "resources"; });
  const Row titles{label_of(report, comparison.sides[0].variant), label_of(report, comparison.sides[1].variant)};
  const std::string hidden = hidden_difference(report, comparison.sides[0].variant, comparison.sides[1].variant);
  std::string verdict;
  if (is_same) verdict = out().paint(Style::Good, "Both end in the same code.");
  if (!hidden.empty())
    verdict = out().paint(Style::Caution, "The same instructions, but a difference in " + hidden + ".");
  return (verdict.empty() ? "" : '\n' + verdict + '\n') + counts_table(summary, {0, 1}, titles) +
         section("Stages", stage_rows(comparison)) +
         section("Source lines whose code changed most", source_rows(comparison));
}

/// A row for each side. Under a stage, sides with one letter have the same code there.
std::string matrix_text(const Report& report) {
  const Comparison& comparison = *report.comparison;
  std::vector<SummaryRow> resources = summary_rows(comparison);
  std::erase_if(resources, [](const SummaryRow& row) { return row.section != "resources"; });
  Table rows{{"", dim("code")}};
  for (const SummaryRow& resource : resources) rows.front().push_back(dim(resource.name));
  for (const StageGroups& stage : comparison.stage_groups) rows.front().push_back(dim(printable(stage.stage)));
  rows.front().emplace_back();
  const Report common = common_origin(report);
  for (int variant = 0; variant < report.variants.size(); ++variant) {
    Row& row = rows.emplace_back(Row{label_of(report, variant)});
    const size_t column =
        std::ranges::find(comparison.sides, variant, &SideSummary::variant) - comparison.sides.begin();
    if (column == comparison.sides.size()) {
      row.insert(row.end(), {"-", out().paint(Style::Bad, "not built")});
      continue;
    }
    row.push_back(out().paint(Style::Bold, group_name(comparison.groups, variant)));
    for (const SummaryRow& resource : resources) row.push_back(resource.cells.at(column));
    for (const StageGroups& stage : comparison.stage_groups) {
      const std::string name = group_name(stage.groups, variant);
      row.push_back(name.empty() ? "-" : name);
    }
    row.push_back(dim(origin_text(report.variants[variant], common)));
  }
  return '\n' + table_text(rows) + dim("  In each column, sides with one letter have the same code.") + '\n';
}

std::string groups_text(const Report& report) {
  const Comparison& comparison = *report.comparison;
  Table rows;
  Row names;
  std::vector<int> columns;
  for (const std::vector<int>& group : comparison.groups) {
    Row labels;
    for (const int variant : group) labels.push_back(label_of(report, variant));
    names.push_back(group_name(comparison.groups, group.at(0)));
    columns.push_back(std::ranges::find(comparison.sides, group[0], &SideSummary::variant) - comparison.sides.begin());
    std::string distance;
    for (const StageChange& change : comparison.changes) {
      if (change.right == group[0]) distance = printable(change.stage) + " against A: " + counts_text(change.counts);
    }
    const std::string hidden = hidden_difference(report, comparison.sides.front().variant, group[0]);
    if (!hidden.empty()) distance += ", but a difference in " + hidden;
    rows.push_back({out().paint(Style::Bold, names.back()), join(labels, ", "), dim(distance)});
  }
  std::vector<SummaryRow> summary = summary_rows(comparison);
  std::erase_if(summary, [](const SummaryRow& row) { return row.section == "resources" || !row.differs; });
  return section("Same code", rows) + counts_table(summary, columns, names);
}

std::string run_text(const Report& report) {
  const RunComparison& run = *report.comparison->run;
  if (run.device.empty()) return {};  // Nothing ran, and the diagnostics say why.
  Table rows;
  for (size_t i = 0; i < run.sides.size() && i < report.variants.size(); ++i) {
    const SideDifference& side = run.sides[i];
    const std::optional<RunResult>& own = report.variants[i].run;
    const bool failed = own && own->verdict == Verdict::Fail;
    const Style style = failed ? Style::Bad : own && own->verdict == Verdict::Pass ? Style::Good : Style::Caution;
    rows.push_back({label_of(report, i), out().paint(style, own ? name_of(own->verdict) : "not run") + ": " +
                                             printable(own ? own->summary : side.problem)});
    for (const OutputDifference& output : side.outputs) {
      const std::string text = printable(difference_text(output));
      rows.push_back({"", output.within_tolerance() ? text : out().paint(Style::Bad, text)});
    }
    if (own && !failed && !side.problem.empty()) rows.push_back({"", "not compared: " + printable(side.problem)});
    if (side.time) {
      const std::string text = "time: " + difference_text(*side.time);
      rows.push_back({"", side.time->verdict == TimeVerdict::Slower ? out().paint(Style::Caution, text) : text});
    }
  }
  const std::string place =
      run.device == "cpu" ? "the CPU, which interprets the source and gives no time" : printable(run.device_name);
  return section("Run on " + place + "; against " + label_of(report, run.baseline), rows);
}

/// The excerpts come from the sources of the sides.
void print_side_diagnostics(const Report& report) {
  for (const Diagnostic& found : report.diagnostics) {
    const auto owner = std::ranges::find_if(report.variants, [&](const Report& variant) {
      return std::ranges::count(variant.diagnostics, found.position, &Diagnostic::position) > 0;
    });
    print_diagnostics(
        {.diagnostics = {found}, .sources = owner == report.variants.end() ? report.sources : owner->sources});
  }
}

void save_report(Report& report, const std::string& output) {
  try {
    write_output(output, report_to_json(report) + '\n', report);
  } catch (const Failure& failure) {
    report.fail(failure);
  }
}

}  // namespace

std::string comparison_text(const Report& report) {
  const Comparison& comparison = *report.comparison;
  if (comparison.sides.empty()) return {};
  std::string text = sides_text(report) + guesses_text(report, out());
  if (report.variants.size() > 2) text += matrix_text(report);
  if (comparison.sides.size() > 2) text += groups_text(report);
  if (comparison.sides.size() == 2) text += pair_text(report);
  if (comparison.sides.size() == 1 && report.variants.size() == 2) {
    const int built = comparison.sides.front().variant;
    text += section(label_of(report, built), build_rows(report.variants.at(built)));
  }
  return comparison.run ? text + run_text(report) : text;
}

ExitStatus present_comparison(Report report, const Invocation& invocation,
                              std::string (*text)(const Report&, const Invocation&)) {
  if (!invocation.output.empty() && report.comparison) save_report(report, invocation.output);
  if (invocation.json) {
    out().write(report_to_json(report) + '\n');
  } else if (report.comparison) {
    out().write(text(report, invocation));
  }
  print_side_diagnostics(report);
  return report.status;
}

void check_report_path(const Invocation& invocation) {
  if (invocation.output.empty()) return;
  const std::string path = absolute_path(invocation.output);
  const JobRequest& request = invocation.request;
  refuse_overwrite(path, request.file);
  for (const Side& side : request.diff.sides) refuse_overwrite(path, side.file);
  if (!path.ends_with(".json")) throw InputError("usage", "-o saves the report, so its name must end with .json");
}

}  // namespace tilescope::cli
