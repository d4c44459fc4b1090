#include "app/jobs/dispatch.h"

#include "app/jobs/bisect_job.h"
#include "app/jobs/building/target_gpu.h"
#include "app/jobs/compile.h"
#include "app/jobs/diff_job.h"
#include "app/jobs/doctor.h"
#include "app/jobs/inspect_job.h"
#include "app/jobs/outline_job.h"
#include "app/jobs/profile_job.h"
#include "app/jobs/remote/routing.h"
#include "app/jobs/run_job.h"
#include "app/jobs/toolchains.h"
#include "app/jobs/trial_job.h"
#include "app/jobs/tune_job.h"
#include "compiler/toolchain/environments.h"

namespace tilescope::jobs {

Report execute(const JobRequest& request, const JobObserver& observer) {
  Report report{.kind = request.kind};
  toolchain::set_opened_file(request.file);
  follow_target(request.device);
  try {
    if (route(request, report, observer)) return report;
    switch (request.kind) {
      case JobKind::Compile: compile(request, report, observer); break;
      case JobKind::Run: run(request, report, observer); break;
      case JobKind::Doctor: doctor(request, report, observer); break;
      case JobKind::Toolchains: toolchains(request, report, observer); break;
      case JobKind::Diff: diff(request, report, observer); break;
      case JobKind::Bisect: bisect(request, report, observer); break;
      case JobKind::Inspect: inspect(request, report, observer); break;
      case JobKind::Profile: profile(request, report, observer); break;
      case JobKind::Outline: outline(request, report); break;
      case JobKind::Tune: tune(request, report, observer); break;
      case JobKind::Trial: trial(request, report, observer); break;
    }
  } catch (const Failure& failure) {
    report.fail(failure);
  } catch (const std::bad_alloc&) {
    report.fail(MachineError("out-of-memory", "this machine ran out of memory; shrink the launch with --set"));
  } catch (const std::exception& error) {
    report.fail(InternalError(std::string("unexpected exception: ") + error.what()));
  }
  return report;
}

}  // namespace tilescope::jobs
