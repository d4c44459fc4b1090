#include "app/jobs/tuning/records.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/jobs/remote/python_imports.h"
#include "core/paths.h"
#include "core/report_json.h"
#include "core/tuning/options.h"

namespace tilescope::jobs {
namespace {

constexpr int64_t kMostBytes = int64_t{256} << 20;

std::string stamps_of_files(const Launch& launch) {
  std::set<std::string> modules;
  add_with_imports(launch.reference.python_file, modules);
  std::string stamps;
  for (const std::string& path : modules) stamps += cache::stamp_of(path);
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
      timeout_(fmt::format("{}", request.timeout_seconds)),
      reuses_(!request.no_cache && !request.tune->restart) {}

std::optional<Report> TrialRecords::find(const std::string& code) const {
  const std::optional<std::string> text = reuses_ ? cache_.find(cache::key_of({problem_, code})) : std::nullopt;
  if (!text) return std::nullopt;
  const size_t end = text->find('\n');
  Report trial = report_from_json(text->substr(end + 1));
  const bool has_hung = std::ranges::count(trial.diagnostics, "timeout", &Diagnostic::code) > 0;
  if (has_hung && text->substr(0, end) != timeout_) return std::nullopt;
  return trial;
}

void TrialRecords::store(const std::string& code, const Report& trial) const {
  if (trial.status != ExitStatus::Success && trial.status != ExitStatus::CheckFailed) return;
  cache_.store(cache::key_of({problem_, code}), timeout_ + '\n' + report_to_json(trial));
}

}  // namespace tilescope::jobs
