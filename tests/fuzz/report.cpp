// A saved report. It must be written as a text that reads back the same, and give the texts and tables that the
// terminal and the window show of it.

#include "core/diff/comparison_text.h"
#include "core/profile/heat.h"
#include "core/profile/tables.h"
#include "core/report_text.h"
#include "core/tuning/tuning_text.h"
#include "tests/fuzz/harness.h"

namespace tilescope::fuzz {
namespace {

void show(const Report& report) {
  for (const Diagnostic& diagnostic : report.diagnostics) diagnostic_text(diagnostic);
  if (report.resources) resources_text(*report.resources);
  verdict_text(report);
  if (report.run) {
    for (const OutputResult& output : report.run->outputs) output_remarks(*report.run, output);
  }
  if (report.profile) {
    profile_headline(report);
    baseline_headline(report, report);
    for (const Table& table : tables_of(report, &report)) to_csv(table);
    for (const Listing& stage : report.stages) listing_heat(report, stage);
  }
  if (report.comparison) summary_rows(*report.comparison);
  if (report.tuning) {
    triton_configs_text(*report.tuning);
    for (const Ranking& ranking : report.tuning->rankings) {
      ranking_table(*report.tuning, ranking);
      best_text(ranking);
    }
  }
}

}  // namespace

void try_input(std::string_view input) {
  Report report;
  if (!accepts([&] { report = report_from_json(input); })) return;
  const std::string written = report_to_json(report);
  check(report_to_json(report_from_json(written)) == written, "a written report reads back as another");
  show(report);
}

}  // namespace tilescope::fuzz
