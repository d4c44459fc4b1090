#include "app/jobs/run_job.h"

#include <fmt/core.h>

#include "app/jobs/compile.h"
#include "app/jobs/inspecting/run.h"
#include "app/jobs/running/launch_run.h"

namespace tilescope::jobs {
namespace {

/// A run, with all that it refers to.
struct KeptRun {
  JobRequest request;
  JobObserver observer;
  Report report;
  std::optional<profiler::DeviceInfo> device;
  std::optional<ir::Kernel> kernel;
  BuiltSide side;
  std::optional<LaunchRun> run;
};

std::unique_ptr<KeptRun> kept_run;

void build_and_run(KeptRun& kept) {
  auto& [request, observer, report, device, kernel, side, run] = kept;
  device = choose_device(request.device);
  const BuildGoal goal = device ? BuildGoal{"cubin", device->sm} : BuildGoal{"tile"};
  kernel = build(request, goal, report, observer);
  side = {&report, kernel ? &*kernel : nullptr, request.file};
  prepare_to_run(side, device);
  if (!device && report.model && request.device.empty()) {
    throw MachineError("no-gpu", fmt::format("the code of {} needs a GPU, and {}. To check only the kernel's source "
                                             "here, use --device cpu",
                                             report.toolchain, profiler::list_devices().problem));
  }
  observer.draft(report);
  run.emplace(side, request, device, observer).run_alone();
  if (run->assessment().compared.empty()) return;
  observer.progress({"mapping the errors"});
  report.inspection = std::make_shared<const Inspection>(survey_run(*run));
}

}  // namespace

void run(const JobRequest& request, Report& report, const JobObserver& observer) {
  kept_run.reset();  // Two runs may not fit in memory.
  auto kept = std::make_unique<KeptRun>(request, observer, report);
  try {
    build_and_run(*kept);
  } catch (...) {
    report = std::move(kept->report);
    throw;
  }
  report = kept->report;
  kept->observer = {};
  if (report.inspection != nullptr) kept_run = std::move(kept);
}

LaunchRun* last_run() { return kept_run != nullptr ? &*kept_run->run : nullptr; }

}  // namespace tilescope::jobs
