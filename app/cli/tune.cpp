#include <fmt/core.h>

#include <algorithm>

#include "app/cli/build_text.h"
#include "app/cli/commands.h"
#include "app/cli/diagnostics.h"
#include "app/cli/download_offer.h"
#include "app/cli/execution.h"
#include "app/cli/text_width.h"
#include "app/jobs/dispatch.h"
#include "app/jobs/tuning/builds.h"
#include "core/file.h"
#include "core/paths.h"
#include "core/text.h"
#include "core/tuning/tuning_text.h"

namespace tilescope::cli {
namespace {

constexpr size_t kRowsOfPassed = 15;
constexpr size_t kRowsOfEachFailure = 5;
constexpr size_t kRemarkWidth = 100;

Style style_of(TrialOutcome outcome) {
  switch (outcome) {
    case TrialOutcome::Pass: return Style::Good;
    case TrialOutcome::Wrong:
    case TrialOutcome::Crashed:
    case TrialOutcome::Hung: return Style::Bad;
    default: return Style::Caution;
  }
}

std::string candidates_text(const Tuning& tuning, const Ranking& ranking, bool shows_all) {
  const Table table = ranking_table(tuning, ranking);
  const std::vector<size_t> order = ranked_order(ranking);
  std::vector<std::vector<std::string>> rows(1);
  for (const std::string& title : table.header) rows.front().push_back(out().paint(Style::Dim, printable(title)));
  std::map<TrialOutcome, size_t> shown;
  for (size_t i = 0; i < order.size(); ++i) {
    const Candidate& candidate = ranking.candidates[order[i]];
    const size_t most = candidate.outcome == TrialOutcome::Pass ? kRowsOfPassed : kRowsOfEachFailure;
    // With no times, no row is worth more than another.
    if (++shown[candidate.outcome] > most && !shows_all && !candidate.as_written && !ranking.device_name.empty())
      continue;
    std::vector<std::string>& row = rows.emplace_back();
    for (const Cell& cell : table.rows[i].cells) row.push_back(printable(cell.text));
    if (!shows_all) row.back() = shortened(row.back(), kRemarkWidth);
    row[row.size() - 2] = out().paint(style_of(candidate.outcome), row[row.size() - 2]);
  }
  const size_t hidden = order.size() + 1 - rows.size();
  return table_text(rows) + (hidden > 0 ? fmt::format("  and {} more, which --all lists\n", hidden) : "");
}

std::string tuning_text(const Report& report, bool shows_all) {
  const Tuning& tuning = *report.tuning;
  std::string text = heading_text(report) + guesses_text(report, out());
  for (const Ranking& ranking : tuning.rankings) {
    std::vector<std::vector<std::string>> rows{{"tried", outcomes_text(ranking)}};
    if (!ranking.reference.empty()) rows.push_back({"against", printable(ranking.reference)});
    rows.push_back({"best", out().paint(ranking.best ? Style::Bold : Style::Caution, printable(best_text(ranking)))});
    text += fmt::format("\n{}\n{}\n{}", out().paint(Style::Bold, printable(ranking_title(ranking))),
                        candidates_text(tuning, ranking, shows_all), table_text(rows));
  }
  const std::string configs = triton_configs_text(tuning);
  if (configs.empty()) return text;
  text += '\n' + printable(configs);
  if (report.toolchain == "embedded") {
    text += "# Timed as the embedded compiler builds it. For Triton's own best, use --toolchain triton.\n";
  }
  return text;
}

void check_writable(const JobRequest& request) {
  if (request.tune->sizes.size() > 1) {
    throw InputError("usage", "a launch file holds one configuration, so --write takes at most one --size");
  }
  if (!value_in(request.sets, "@config").empty()) {
    throw InputError("usage", "--write would leave out the values of --config; give them with --set");
  }
  const Report sketch = jobs::sketch_launch(request, std::nullopt);
  if (sketch.status != ExitStatus::Success || !sketch.launch_file.empty()) return;
  throw InputError("usage", "--write needs a launch file; make one with `tilescope compile FILE --save-launch`");
}

/// The launch as written keeps its expressions, and takes only what --set gave.
Candidate changes_of(Candidate best, const Settings& sets) {
  if (!best.as_written) return best;
  for (std::string& setting : best.sets) setting = setting_name(setting) + "=" + value_in(sets, setting_name(setting));
  return best;
}

void write_best(const Settings& sets, Report& report) {
  const Tuning& tuning = *report.tuning;
  if (tuning.rankings.size() > 1) {
    throw InputError("usage",
                     "each model of GPU has a best of its own, so nothing was written; name one of them with "
                     "--device or --runner, and the search goes on from these results");
  }
  const Ranking& ranking = tuning.rankings.front();
  if (!ranking.best) throw MachineError("no-gpu", "nothing was timed, so nothing was written; tune on a GPU");
  const std::string before = read_file(tuning.launch_file);
  const Candidate& best = ranking.candidates[*ranking.best];
  const std::string after = with_candidate(before, tuning, changes_of(best, sets));
  const bool is_kept = after == before;
  if (!is_kept) write_file(tuning.launch_file, after);
  report.diagnostics.push_back({Severity::Note, "launch-saved",
                                (is_kept ? "the best is what was already in " : "wrote the best into ") +
                                    paths::for_display(tuning.launch_file)});
  Settings unwritten = sets;
  unwritten.insert(unwritten.end(), ranking.size.begin(), ranking.size.end());
  std::erase_if(unwritten, [&](const std::string& each) { return !value_in(best.sets, setting_name(each)).empty(); });
  if (unwritten.empty()) return;
  report.diagnostics.back().message += "; it was checked only with " + join(unwritten, " ") + ", which was not written";
}

}  // namespace

ExitStatus tune_command(Invocation invocation) {
  invocation.request.kind = JobKind::Tune;
  if (invocation.write) check_writable(invocation.request);
  Report report = jobs::execute(
      invocation.request, {.progress = [](const Progress& progress) { err().show_status(progress_text(progress)); }});
  err().show_status("");
  if (offer_to_download(report.diagnostics, invocation)) return tune_command(std::move(invocation));
  try {
    if (invocation.write && report.status == ExitStatus::Success) write_best(invocation.request.sets, report);
  } catch (const Failure& failure) {
    report.fail(failure);
  }
  if (invocation.json) {
    out().write(report_to_json(report) + '\n');
  } else if (report.tuning != nullptr && !report.tuning->rankings.empty()) {
    out().write(tuning_text(report, invocation.all_rows));
  }
  print_diagnostics(report);
  return report.status;
}

}  // namespace tilescope::cli
