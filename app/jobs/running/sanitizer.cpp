#include "app/jobs/running/sanitizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "app/jobs/running/sanitized_launch.h"
#include "app/jobs/running/sanitizer_findings.h"
#include "compiler/toolchain/sanitizer.h"
#include "core/paths.h"
#include "core/process.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

using Words = std::vector<std::string>;

/// A launch under the sanitizer may take this many times `--timeout`.
constexpr double kSlowdown = 10;

/// Without padding, an access past one tensor could land in the next. The loader's probing is no error of the kernel.
const Words kMemcheck{"memcheck", "--padding", "1048576", "--report-api-errors", "no", "--print-limit", "1000"};
const Words kSynccheck{"synccheck"};
/// The analysis has each pair of instructions once, but names no thread. The hazards do, for each byte.
const Words kRaceAnalysis{"racecheck", "--racecheck-report", "analysis"};
const Words kRaceHazards{"racecheck", "--racecheck-report", "hazard", "--print-limit", "1000"};

struct ToolResult {
  std::vector<toolchain::SanitizerRecord> records;
  std::vector<uint64_t> addresses;
  std::string failure;  ///< Why its verdict is not complete, and the cure.
};

template <class Finding>
bool has_errors(const std::vector<Finding>& findings) {
  return std::ranges::count(findings, Severity::Error, &Finding::severity) > 0;
}

bool may_synchronize(const Report& report) {
  const Listing* ptx = report.stage("ptx");
  return ptx == nullptr || std::ranges::any_of(ptx->lines, [](const ListingLine& line) {
           return std::ranges::any_of(std::array{".sync", "barrier.", "bar."},
                                      [&](const char* word) { return line.text.find(word) != std::string::npos; });
         });
}

void keep_log(const Words& argv, const ProcessResult& process) {
  const std::optional<std::string> path = paths::environment("TILESCOPE_SANITIZER_LOG");
  if (path) std::ofstream(*path, std::ios::app) << "$ " << join(argv, " ") << '\n' << process.out << process.err;
}

/// Silence proves nothing unless the sanitizer saw the launch through, and was understood.
std::string why_incomplete(const ProcessResult& process, const toolchain::SanitizerLog& log,
                           const SanitizedLaunch::Outcome& outcome) {
  // A kernel that it stops takes the process with it, of which it complains too.
  if (has_errors(log.records)) return {};
  if (!log.problems.empty()) return "it says: " + join(log.problems, " / ");
  if (!outcome.error.empty()) return "under it, " + outcome.error.substr(0, outcome.error.find("; "));
  if (outcome.finished && (log.total == 0 || (log.total && !log.records.empty()))) return {};
  const std::string words = last_lines(process.out + process.err, 5);
  return fmt::format("it {}{}{}", log.total > 0 ? "counted errors that Tilescope cannot read" : process.exit.describe(),
                     words.empty() ? " and printed nothing" : " and ended with: ", words);
}

ToolResult run_tool(const std::string& program, const Words& tool, const SanitizedLaunch& launch, double seconds) {
  // Each sanitizer on the machine takes one of these ports.
  Words argv{program, "--show-backtrace", "device", "--max-connections", "64", "--tool"};
  argv.insert(argv.end(), tool.begin(), tool.end());
  std::ranges::move(launch.command(), std::back_inserter(argv));
  const ProcessResult process = run_process({argv}, {}, seconds > 0 ? deadline_in(seconds) : Deadline());
  keep_log(argv, process);
  toolchain::SanitizerLog log = toolchain::read_sanitizer_log(process.out + "\n" + process.err);
  SanitizedLaunch::Outcome outcome = launch.outcome();
  std::string failure;
  if (process.timed_out) {
    failure = fmt::format(
        "compute-sanitizer's {} did not finish within {:g} s; make the launch smaller with --set, or "
        "raise --timeout",
        tool.front(), seconds);
  } else if (const std::string why = why_incomplete(process, log, outcome); !why.empty()) {
    failure = fmt::format(
        "compute-sanitizer's {} did not check the launch: {}; use one as new as the driver, on a GPU "
        "that may be debugged, or leave --sanitize out",
        tool.front(), why);
  }
  return {std::move(log.records), std::move(outcome.addresses), std::move(failure)};
}

}  // namespace

std::string offer_sanitizer(const JobRequest& request) {
  if (request.sanitize) return {};
  try {
    toolchain::find_sanitizer();
  } catch (const MachineError&) {
    return {};
  }
  return ". `tilescope run --sanitize` can name the line and the thread";
}

Sanitizer::Sanitizer(const Report& report, const JobRequest& request, const JobObserver& observer)
    : report_(report), request_(request), observer_(observer), tool_(toolchain::find_sanitizer()) {}

bool Sanitizer::run(const profiler::DeviceInfo& device, const TensorSet& inputs,
                    std::vector<Diagnostic>& findings) const {
  if (std::ranges::count(report_.launch->grid, 0) > 0) return false;
  const SanitizedLaunch launch(report_, request_.seed, device.index);
  SanitizerFindings found(report_, request_, inputs);
  const auto run_one = [&](const Words& tool) {
    observer_.progress({"running compute-sanitizer's " + tool.front()});
    return run_tool(tool_.path, tool, launch, request_.timeout_seconds * kSlowdown);
  };
  bool is_complete = true;
  const auto take = [&](const ToolResult& result) {
    found.add(result.records, result.addresses, findings);
    if (result.failure.empty()) return;
    is_complete = false;
    findings.push_back({Severity::Warning, "not-sanitized", result.failure});
  };

  const ToolResult memory = run_one(kMemcheck);
  if (!memory.failure.empty() && !has_errors(findings) && !has_errors(memory.records)) {
    throw MachineError("not-sanitized", memory.failure);
  }
  take(memory);
  // The other tools would fail as well, or only watch the kernel crash.
  if (!is_complete || has_errors(memory.records)) return is_complete;
  if (may_synchronize(report_)) take(run_one(kSynccheck));
  if (report_.resources && report_.resources->shared_bytes == 0 && report_.binary->dynamic_shared_bytes == 0) {
    return is_complete;
  }
  const ToolResult races = run_one(kRaceAnalysis);
  if (!races.records.empty() && races.failure.empty()) found.add(run_one(kRaceHazards).records, {}, findings);
  take(races);
  return is_complete;
}

}  // namespace tilescope::jobs
