#include "app/jobs/trial_job.h"

#include "app/jobs/running/gpu.h"
#include "app/jobs/saved_report.h"
#include "app/jobs/tuning/bench.h"
#include "compiler/cache/cache.h"
#include "core/report_json.h"
#include "core/tuning/options.h"

namespace tilescope::jobs {
namespace {

using Step = TrialOptions::Step;

SavedBuild read_build(JobRequest request, const std::string& file) {
  request.file = file;
  SavedBuild build;
  build.kernel = restore_build(request, build.report);
  return build;
}

Bench& bench_for(const TrialCall& call) {
  // Never destroyed: at exit the driver may be gone already.
  static auto& kept = *new std::pair<std::string, std::unique_ptr<Bench>>;
  const JobRequest& request = call.request;
  SavedBuild anchor = read_build(request, request.file);
  std::string key = cache::key_of({to_json(*anchor.report.launch), request.device, std::to_string(request.seed)});
  if (kept.first != key || request.trial->step == Step::Prepare) {
    kept = {};  // Two problems may not fit in memory.
    call.observer.progress({"filling the tensors"});
    const std::optional<profiler::DeviceInfo> device = choose_device(request.device);
    kept = {std::move(key),
            device ? make_gpu_bench(std::move(anchor), *device, call) : make_cpu_bench(std::move(anchor), call)};
  }
  return *kept.second;
}

}  // namespace

void trial(const JobRequest& request, Report& report, const JobObserver& observer) {
  if (request.trial == nullptr || request.diff.sides.empty() != (request.trial->step == Step::Prepare)) {
    throw InputError("usage", "a trial needs a step, and after the first some builds");
  }
  std::vector<SavedBuild> candidates;
  for (const Side& side : request.diff.sides) candidates.push_back(read_build(request, side.file));
  const TrialCall call{request, observer, report};
  Bench& bench = bench_for(call);
  switch (request.trial->step) {
    case Step::Prepare: report.run = {.summary = bench.problem().reference}; break;
    case Step::Try: bench.try_out(candidates.front(), call); break;
    case Step::Race: bench.race(candidates, call); break;
    case Step::Confirm: bench.confirm(candidates.front(), call); break;
  }
}

}  // namespace tilescope::jobs
