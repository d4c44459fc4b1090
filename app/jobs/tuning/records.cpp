#include "app/jobs/tuning/records.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/paths.h"
#include "core/report_json.h"
#include "core/tuning/options.h"

namespace tilescope::jobs {
namespace {

constexpr int64_t kMostBytes = int64_t{256} << 20;

std::string stamps_of_files(const Launch& launch) {
  std::string stamps = cache::stamp_of(launch.reference.python_file);
  for (const ReferenceSpec::File& file : launch.reference.files) stamps += cache::stamp_of(file.path);
  for (const NamedTensor& tensor : tensors_of(launch)) stamps += cache::stamp_of(tensor.spec.file);
  return stamps;
}

}  // namespace

TrialRecords::TrialRecords(const Report& anchor, const JobRequest& request, const std::string& device)
    : cache_(paths::cache_folder() + "/trials", kMostBytes),
      problem_(cache::key_of({cache::stamp_of(paths::executable()), to_json(*anchor.launch), to_json(anchor.stages),
                              anchor.binary ? anchor.binary->cubin : "", stamps_of_files(*anchor.launch), device,
                              fmt::format("{} {} {}", request.seed, request.full, request.python)})),
      timeout_seconds_(request.timeout_seconds),
      reuses_(!request.no_cache && !request.tune->restart) {}

std::string TrialRecords::key_of(const std::string& code, bool has_hung) const {
  return cache::key_of({problem_, code, has_hung ? fmt::format("{}", timeout_seconds_) : ""});
}

std::optional<Report> TrialRecords::find(const std::string& code) const {
  if (!reuses_) return std::nullopt;
  for (const bool has_hung : {false, true}) {
    if (const std::optional<std::string> text = cache_.find(key_of(code, has_hung))) return report_from_json(*text);
  }
  return std::nullopt;
}

void TrialRecords::store(const std::string& code, const Report& trial) const {
  if (trial.status != ExitStatus::Success && trial.status != ExitStatus::CheckFailed) return;
  const bool has_hung = std::ranges::count(trial.diagnostics, "timeout", &Diagnostic::code) > 0;
  cache_.store(key_of(code, has_hung), report_to_json(trial));
}

}  // namespace tilescope::jobs
