#include <fmt/core.h>

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/diff_listing.h"
#include "app/cli/diff_summary.h"
#include "app/cli/execution.h"
#include "app/cli/sides.h"
#include "core/diff/comparison.h"
#include "core/split_list.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

constexpr size_t kPreviewLines = 20;

/// The stages that --emit names. "all" stays as it is.
std::vector<std::string> wanted_stages(const Invocation& invocation) {
  if (invocation.emit.empty()) return {};
  if (invocation.summary_only) throw InputError("usage", "--summary prints no listing, so it cannot go with --emit");
  std::vector<std::string> known(kAllStages.begin(), kAllStages.end());
  std::ranges::replace(known, std::string("cubin"), std::string("all"));
  std::vector<std::string> stages = split_list(invocation.emit);
  for (const std::string& stage : stages) {
    if (std::ranges::count(known, stage) > 0) continue;
    throw InputError("usage", "there is no listing '" + stage + "'; --emit takes " + join(known, ", "));
  }
  return stages;
}

/// A stage that was asked for and cannot be shown must not look like one that is the same.
void require_stages(const std::vector<std::string>& stages, Report& report) {
  if (!report.comparison || report.comparison->sides.size() < 2) return;
  std::vector<std::string> compared;
  for (const StageChange& change : report.comparison->changes) {
    if (std::ranges::count(compared, change.stage) == 0) compared.push_back(change.stage);
  }
  for (const std::string& stage : stages) {
    if (stage == "all" || std::ranges::count(compared, stage) > 0) continue;
    report.fail(InputError("usage", "the sides do not share a '" + stage + "' stage; they share " +
                                        (compared.empty() ? "none" : join(compared, ", "))));
  }
}

std::string listing_text(const Report& report, const StageChange& change, const ListingView& view) {
  const Report& left = report.variants.at(change.left);
  const Report& right = report.variants.at(change.right);
  const Listing* before = left.stage(change.stage);
  const Listing* after = right.stage(change.stage);
  if (before == nullptr || after == nullptr) return {};
  const ListingDiff diff = diff_listings(*before, *after);
  const ListingText listed = listing_diff_text({*before, left}, {*after, right}, diff, view);
  std::string text = fmt::format("\n{}  {}  {}  {}\n{}", out().paint(Style::Bold, printable(change.stage)),
                                 out().paint(Style::Removed, "- " + printable(left.label)),
                                 out().paint(Style::Added, "+ " + printable(right.label)),
                                 out().paint(Style::Dim, counts_text(diff.counts)), listed.text);
  if (listed.differences_left > 0) {
    text += out().paint(Style::Dim, fmt::format("... {} more; --emit {} lists them all, and --emit all every stage",
                                                listed.differences_left, printable(change.stage))) +
            '\n';
  }
  return text;
}

/// Unasked, a pair gets the start of two stages: the first that differs, which tends to show the cause, and the last.
std::string listings_text(const Report& report, const Invocation& invocation) {
  const Comparison& comparison = *report.comparison;
  const std::vector<std::string> stages = wanted_stages(invocation);
  std::string text;
  for (const StageChange& change : comparison.changes) {
    const bool is_wanted = std::ranges::count(stages, change.stage) > 0 || std::ranges::count(stages, "all") > 0;
    if (is_wanted) text += listing_text(report, change, {.context = invocation.context});
  }
  if (!stages.empty() || invocation.summary_only || comparison.sides.size() != 2) return text;
  std::vector<StageChange> differing = comparison.changes;
  std::erase_if(differing, [](const StageChange& change) { return is_same_code(change.counts.likeness); });
  if (differing.size() > 2) differing.erase(differing.begin() + 1, differing.end() - 1);
  for (const StageChange& change : differing) {
    text += listing_text(report, change,
                         {invocation.context, kPreviewLines + invocation.context, change.counts.changed_lines == 0});
  }
  return text;
}

std::string limits_text(const Report& report) {
  using State = LimitCheck::State;
  std::vector<std::vector<std::string>> rows;
  for (const LimitCheck& check : report.comparison->limits) {
    rows.push_back({check.state == State::Kept      ? out().paint(Style::Good, "kept")
                    : check.state == State::Crossed ? out().paint(Style::Bad, "crossed")
                                                    : out().paint(Style::Caution, "not measured"),
                    printable(check.limit), printable(report.variants.at(check.variant).label),
                    printable(check.detail)});
  }
  return rows.empty() ? "" : '\n' + out().paint(Style::Bold, "Limits") + '\n' + table_text(rows);
}

std::string diff_text(const Report& report, const Invocation& invocation) {
  return comparison_text(report) + limits_text(report) + listings_text(report, invocation);
}

}  // namespace

ExitStatus diff_command(Invocation invocation) {
  const std::vector<std::string> stages = wanted_stages(invocation);
  check_report_path(invocation);
  Report report = execute_job(JobKind::Diff, invocation);
  require_stages(stages, report);
  return present_comparison(std::move(report), invocation, diff_text);
}

}  // namespace tilescope::cli
