#include "app/jobs/run_job.h"

#include <fmt/core.h>

#include "app/jobs/compile.h"
#include "app/jobs/run_launch.h"

namespace tilescope::jobs {

void run(const JobRequest& request, Report& report, const JobObserver& observer) {
  const std::optional<profiler::DeviceInfo> device = choose_device(request.device);
  const BuildGoal goal = device ? BuildGoal{"cubin", device->sm} : BuildGoal{"tile"};
  const std::optional<ir::Kernel> kernel = build(request, goal, report, observer);
  const BuiltSide side{&report, kernel ? &*kernel : nullptr, request.file};
  prepare_to_run(side, device);
  if (!device && report.model && request.device.empty()) {
    throw MachineError("no-gpu", fmt::format("the code of {} needs a GPU, and {}. To check only the kernel's source "
                                             "here, use --device cpu",
                                             report.toolchain, profiler::list_devices().problem));
  }
  observer.draft(report);
  LaunchRun(side, request, device, observer).run_alone();
}

}  // namespace tilescope::jobs
