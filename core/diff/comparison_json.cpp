#include <algorithm>

#include "core/diff/comparison.h"
#include "core/report_json.h"

// The shapes are `static`, not in an unnamed namespace, so that the archive's templates find them by their arguments.

namespace tilescope {

void transfer(JsonArchive& json, InstructionCount& entry) {
  json.required("name", entry.name);
  json.required("count", entry.count);
  json.expect(entry.count >= 0, "have no negative count");
}

static void transfer(JsonArchive& json, AccessCount& entry) {
  json.required("kind", entry.kind);
  json.field("bits", entry.bits);
  json.required("count", entry.count);
}

static void transfer(JsonArchive& json, SideSummary& side) {
  json.required("variant", side.variant);
  transfer_nullable(json, "stage", side.code.stage);
  json.field("instructions", side.code.instructions);
  json.field("mix", side.code.mix);
  json.field("accesses", side.code.accesses);
  json.field("tensor", side.code.tensor);
}

static void transfer(JsonArchive& json, StageChange& change) {
  DiffCounts& counts = change.counts;
  json.required("stage", change.stage);
  json.required("changed_lines", counts.changed_lines);
  json.required("total_lines", counts.total_lines);
  json.field("added_lines", counts.added_lines);
  json.field("removed_lines", counts.removed_lines);
  json.field("moved_lines", counts.moved_lines);
  json.field("renamed_lines", counts.renamed_lines);
  json.member(
      "likeness", [&] { transfer_enum(json, counts.likeness, {"identical", "renamed", "reordered", "changed"}); },
      true);
  json.required("left", change.left);
  json.required("right", change.right);
}

static void transfer(JsonArchive& json, SourceChange& change) {
  transfer_nullable(json, "file", change.file);
  transfer_ordinal(json, "line", change.line);
  json.field("text", change.text);
  json.field("stage", change.stage);
  json.field("changed_lines", change.changed_lines);
  json.field("left_lines", change.left_lines);
  json.field("right_lines", change.right_lines);
  json.required("left", change.left);
  json.required("right", change.right);
}

static void transfer(JsonArchive& json, StageGroups& entry) {
  json.required("stage", entry.stage);
  json.required("groups", entry.groups);
}

namespace {

/// Whoever draws a comparison follows its indices and stage names without looking.
bool fits(const Comparison& comparison, const std::vector<Report>& variants) {
  using std::ranges::all_of;
  const auto exists = [&](int variant) { return variant >= 0 && variant < variants.size(); };
  const auto all_exist = [&](const CodeGroups& groups) {
    return all_of(groups, [&](const std::vector<int>& members) { return !members.empty() && all_of(members, exists); });
  };
  const auto both_have_stage = [&](const auto& change) {
    return exists(change.left) && exists(change.right) && variants[change.left].stage(change.stage) != nullptr &&
           variants[change.right].stage(change.stage) != nullptr;
  };
  return all_of(comparison.sides, exists, &SideSummary::variant) && all_of(comparison.changes, both_have_stage) &&
         all_of(comparison.source_changes, both_have_stage) &&
         all_of(comparison.stage_groups, all_exist, &StageGroups::groups) && all_exist(comparison.groups) &&
         all_of(comparison.limits, exists, &LimitCheck::variant) &&
         (!comparison.run || comparison.run->sides.size() == variants.size());
}

}  // namespace

void transfer_comparison(JsonArchive& json, Report& report) {
  if (json.reading()) json.member("changes", [&] { report.comparison = std::make_shared<Comparison>(); });
  if (!report.comparison) return;
  auto& comparison = const_cast<Comparison&>(*report.comparison);
  json.field("changes", comparison.changes);
  json.field("summaries", comparison.sides);
  json.field("source_changes", comparison.source_changes);
  json.field("stage_groups", comparison.stage_groups);
  json.field("groups", comparison.groups);
  json.sparse("run", comparison.run);
  json.sparse("limits", comparison.limits);
  if (!json.reading()) return;
  json.expect(fits(comparison, report.variants), "compare only the variants and stages that it holds");
  for (SideSummary& side : comparison.sides) side.code.resources = report.variants[side.variant].resources;
}

}  // namespace tilescope
