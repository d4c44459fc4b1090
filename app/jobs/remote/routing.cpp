#include "app/jobs/remote/routing.h"

#include <mutex>

#include "app/jobs/building/target_gpu.h"
#include "app/jobs/compile.h"
#include "app/jobs/remote/copy_program.h"
#include "app/jobs/remote/device_worker.h"
#include "app/jobs/remote/job_array.h"
#include "app/jobs/running/launch_run.h"

namespace tilescope::jobs {
namespace {

std::mutex in_use;
std::optional<DeviceWorker> kept;
bool last_run_was_routed = false;

DeviceWorker& worker_for(const JobRequest& request) {
  const std::vector<Place> places = parse_places(request.device);
  if (places.size() > 1 || places.front().device == "all" || is_job_array(places.front().runner)) {
    throw InputError("usage", std::string(name_of(request.kind)) +
                                  " uses one device; several, and job arrays, are for diff, scan and tune");
  }
  if (!kept || kept->place() != places.front()) kept.emplace(places.front());
  return *kept;
}

/// The build as the far side restores it: with its warnings, or with the profile that it was saved with.
std::string saved_text(Report build) {
  build.kind = build.profile != nullptr ? JobKind::Profile : JobKind::Compile;
  return report_to_json(build);
}

void take_findings(Report far, Report& report) {
  // A report that was made for a dead worker knows nothing of the build.
  if (far.launch) {
    report.diagnostics.clear();
    report.timings = std::move(far.timings);
    report.versions = std::move(far.versions);
  }
  report.diagnostics.insert(report.diagnostics.end(), far.diagnostics.begin(), far.diagnostics.end());
  if (!far.stages.empty()) report.stages = std::move(far.stages);
  report.status = far.status;
  report.run = std::move(far.run);
  report.inspection = std::move(far.inspection);
  report.profile = std::move(far.profile);
}

/// Without a disassembler here, the far side tries its own.
void try_to_disassemble(const JobRequest& request, Report& report) {
  try {
    if (report.binary && report.stage("sass") == nullptr) disassemble(request, report);
  } catch (const MachineError&) {  // NOLINT(bugprone-empty-catch): the profile says what is missing.
  }
}

void build_and_send(const JobRequest& request, DeviceWorker& worker, Report& report, const JobObserver& observer) {
  const PlaceFacts facts = worker.connect(observer);
  follow_target(facts.build_for);
  const bool is_run = request.kind == JobKind::Run;
  const BuildGoal goal{facts.gpu || !is_run ? "cubin" : "tile", target_gpu().sm};
  const std::optional<ir::Kernel> kernel =
      build(request, goal, report, {.progress = observer.progress, .draft = observer.draft});
  report.arch_from_gpu = false;
  JobRequest job = request;
  if (is_run) {
    const BuiltSide side{&report, kernel ? &*kernel : nullptr, request.file};
    prepare_to_run(side, facts.gpu);
    if (facts.gpu) attach_peer(side, facts.build_for, job, observer);
  } else {
    try_to_disassemble(request, report);
  }
  observer.draft(report);
  if (!job.file.ends_with(".json")) job.file += ".json";
  job.kernel = job.arch = job.toolchain = "";
  job.sets.clear();
  job.unsaved[job.file] = saved_text(report);
  Report far = worker.execute(job, observer);
  // What is said of a dead worker points at the saved build, which is no file of the user's.
  for (Diagnostic& found : far.diagnostics) {
    if (found.position.file != job.file) continue;
    found.position = kernel ? kernel->location(kernel->loc).position : SourcePosition{request.file};
  }
  take_findings(std::move(far), report);
}

void examine(const JobRequest& request, DeviceWorker& worker, Report& report, const JobObserver& observer) {
  if (request.change.action != "copy") {
    report = worker.execute(request, observer);
    return;
  }
  const std::string folder = copy_program(worker.place().runner, observer);
  report = worker.execute({.kind = JobKind::Doctor, .python = request.python}, observer);
  report.diagnostics.push_back({Severity::Note, "tilescope-copied", "Tilescope was copied to " + folder + " there"});
}

bool answer_about_run(const JobRequest& request, Report& report, const JobObserver& observer) {
  if (!last_run_was_routed || (request.inspect.what != "map" && request.inspect.what != "element")) return false;
  if (!kept || !kept->is_warm()) throw InputError("no-run", "the runner of this run has gone; run the kernel again");
  report = kept->execute({.kind = JobKind::Inspect, .inspect = request.inspect}, observer);
  return true;
}

}  // namespace

bool route(const JobRequest& request, Report& report, const JobObserver& observer) {
  const std::scoped_lock lock(in_use);
  if (request.kind == JobKind::Inspect) return answer_about_run(request, report, observer);
  if (request.kind == JobKind::Run) last_run_was_routed = is_elsewhere(request.device);
  if (!is_elsewhere(request.device)) return false;
  switch (request.kind) {
    case JobKind::Run:
    case JobKind::Profile: build_and_send(request, worker_for(request), report, observer); return true;
    case JobKind::Doctor: examine(request, worker_for(request), report, observer); return true;
    case JobKind::Toolchains: report = worker_for(request).execute(request, observer); return true;
    case JobKind::Compile:
      follow_target(worker_for(request).connect(observer).build_for);
      compile(request, report, observer);
      report.arch_from_gpu = false;
      return true;
    default: return false;
  }
}

bool keeps_allocation() {
  const std::scoped_lock lock(in_use);
  return kept && holds_allocation(kept->place().runner);
}

void hang_up() {
  if (const std::unique_lock lock(in_use, std::try_to_lock); lock) kept.reset();
}

}  // namespace tilescope::jobs
