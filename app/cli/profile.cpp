#include <fmt/core.h>

#include <algorithm>

#include "app/cli/build_text.h"
#include "app/cli/commands.h"
#include "app/cli/diagnostics.h"
#include "app/cli/execution.h"
#include "app/cli/output_file.h"
#include "app/cli/profile_text.h"
#include "core/file.h"
#include "core/profile/tables.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

void check_table_names(const std::vector<std::string>& names) {
  const std::vector<std::string> known = table_names();
  for (const std::string& name : names) {
    if (name == "all" || name == "source" || std::ranges::count(known, name) > 0) continue;
    throw InputError("usage", fmt::format("there is no table '{}'; use all, source, {}", name, join(known, ", ")));
  }
}

}  // namespace

ExitStatus profile_command(Invocation invocation) {
  check_table_names(invocation.tables);
  // The worker may be on another machine, so the baseline travels with the request.
  std::optional<Report> baseline;
  if (const std::string& file = invocation.request.profile.baseline; !file.empty()) {
    baseline = report_from_json(invocation.request.unsaved[file] = read_file(file), file);
  }
  const Report report = execute_job(JobKind::Profile, invocation);
  const Report* against = baseline && baseline->profile != nullptr ? &*baseline : nullptr;
  print_diagnostics(report);
  if (invocation.json) {
    out().write(report_to_json(report) + '\n');
  } else if (report.profile != nullptr) {
    out().write(profile_text(report, against, invocation.tables));
  } else {
    err().write(guesses_text(report, err()));
  }
  // A failed profile must not replace a good one.
  if (report.profile == nullptr) return report.status;
  try {
    if (!invocation.output.empty()) write_output(invocation.output, report_to_json(report) + '\n', report);
    for (const Table& table : invocation.csv.empty() ? std::vector<Table>() : tables_of(report, against)) {
      write_file(fmt::format("{}/{}.csv", invocation.csv, table.name), to_csv(table));
    }
  } catch (const InputError& error) {
    Report failed;
    failed.fail(error);
    print_diagnostics(failed);
    return failed.status;
  }
  return report.status;
}

}  // namespace tilescope::cli
