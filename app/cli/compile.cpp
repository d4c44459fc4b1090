#include <fmt/core.h>

#include <algorithm>

#include "app/cli/build_text.h"
#include "app/cli/commands.h"
#include "app/cli/diagnostics.h"
#include "app/cli/execution.h"
#include "app/cli/output_file.h"
#include "app/cli/passes.h"
#include "app/cli/saved_launch.h"
#include "core/paths.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

/// Stands where a stage would, for `-o report.json`.
constexpr std::string_view kWholeReport = "report";

/// What to write besides or instead of the summary; "" for nothing.
std::string choose_product(const Invocation& invocation) {
  const std::vector<std::string> stages(kAllStages.begin(), kAllStages.end());
  const std::string& path = invocation.output;
  if (!invocation.emit.empty()) {
    if (std::ranges::count(stages, invocation.emit) > 0) return invocation.emit;
    throw InputError("usage", "there is no stage '" + invocation.emit + "'; --emit takes one of " + join(stages, ", "));
  }
  if (path.empty()) return {};
  if (path.ends_with(".ll")) return "llvm";
  for (const std::string& stage : stages) {
    if (path.ends_with("." + stage)) return stage;
  }
  if (path.ends_with(".json") || invocation.json) return std::string(kWholeReport);
  throw InputError("usage", "cannot tell what to write to '" + path +
                                "'; add --emit STAGE, or end the name with .ll, .ptx, .sass, .cubin or .json");
}

std::string product_bytes(const Report& report, const std::string& product) {
  if (product == kWholeReport) return report_to_json(report) + '\n';
  if (product == "cubin") return report.binary->cubin;
  std::string text;
  for (const ListingLine& line : report.stage(product)->lines) {
    if (line.address) text += fmt::format("  /*{:04x}*/ ", *line.address);
    text += line.text + '\n';
  }
  return text;
}

/// Each toolchain has its own stages, and only the job knows which toolchain it is.
void require_product(Report& report, const std::string& product) {
  if (product.empty() || product == kWholeReport || report.status != ExitStatus::Success) return;
  if (product == "cubin" ? report.binary.has_value() : report.stage(product) != nullptr) return;
  std::vector<std::string> made;
  for (const Listing& stage : report.stages) made.push_back(stage.name);
  report.fail(InputError("usage", report.toolchain + " has no stage '" + product + "'" +
                                      (made.empty() ? "" : "; it made " + join(made, ", "))));
}

/// A file that cannot be written becomes the report's failure, so that --json still prints one object.
void save_product(Report& report, const std::string& product, const Invocation& invocation) {
  try {
    refuse_overwrite(invocation.output, invocation.request.file);
    write_output(invocation.output, product_bytes(report, product), report);
  } catch (const Failure& failure) {
    report.fail(failure);
  }
}

void save_launch_file(Report& report, const std::string& path) {
  try {
    const std::string saved = paths::for_display(save_launch(report, path));
    report.diagnostics.push_back({Severity::Note, "launch-saved", "wrote the launch to " + saved});
  } catch (const Failure& failure) {
    report.fail(failure);
  }
}

std::string summary_text(const Report& report) {
  std::vector<std::vector<std::string>> rows = build_rows(report);
  double total_ms = 0;
  std::vector<std::string> parts;
  for (const std::string_view stage : kAllStages) {
    const auto time = std::ranges::find(report.timings, stage, &StageTime::stage);
    if (time == report.timings.end()) continue;
    total_ms += time->milliseconds;
    parts.push_back(time->stage + " " + duration_text(time->milliseconds * 1000));
  }
  if (!parts.empty()) {
    rows.push_back(
        {"compiled in", duration_text(total_ms * 1000) + out().paint(Style::Dim, " (" + join(parts, ", ") + ")")});
  }
  if (report.cached) rows.push_back({"cached", "reused from an earlier build; --no-cache builds it anew"});
  return heading_text(report) + table_text(rows) + guesses_text(report, out());
}

}  // namespace

ExitStatus compile_command(Invocation invocation) {
  const std::string product = choose_product(invocation);
  if (invocation.output == "-") invocation.output.clear();
  const bool prints_product =
      !product.empty() && invocation.output.empty() && !invocation.json && !invocation.request.passes;
  if (prints_product && product == "cubin" && out().is_terminal()) {
    throw InputError("usage", "a cubin is not text; write it to a file with -o PATH");
  }
  JobRequest& request = invocation.request;
  if (product != kWholeReport) request.last_stage = product;
  // The summary shows nothing of the SASS, and disassembling would be most of the wait.
  if (product.empty() && !invocation.json && !request.file.ends_with(".json")) request.last_stage = "cubin";

  Report report = execute_job(JobKind::Compile, invocation);
  require_product(report, product);
  if (!invocation.output.empty() && report.status == ExitStatus::Success) save_product(report, product, invocation);
  // A launch that fails to compile is worth saving too, to be corrected.
  if (invocation.save_launch && (report.launch || report.status == ExitStatus::Success)) {
    save_launch_file(report, *invocation.save_launch);
  }
  const bool succeeded = report.status == ExitStatus::Success;
  const bool prints_summary = succeeded && !prints_product && !invocation.json;
  if (invocation.json) out().write(report_to_json(report) + '\n');
  if (succeeded && prints_product) out().write(product_bytes(report, product));
  print_diagnostics(report);
  if (prints_summary) {
    out().write(summary_text(report));
    if (request.passes) out().write(passes_text(report, invocation));
  } else if (!invocation.json) {
    err().write(guesses_text(report, err()));
  }
  return report.status;
}

}  // namespace tilescope::cli
