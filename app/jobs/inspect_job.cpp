#include "app/jobs/inspect_job.h"

#include "app/jobs/inspecting/layouts.h"
#include "app/jobs/inspecting/program.h"
#include "app/jobs/inspecting/run.h"
#include "app/jobs/run_job.h"

namespace tilescope::jobs {

void inspect(const JobRequest& request, Report& report, const JobObserver& observer) {
  const InspectQuery& query = request.inspect;
  observer.progress({"looking"});
  if (query.what == "program") {
    report.inspection = std::make_shared<const Inspection>(Inspection{.place = inspect_program(request, observer)});
    return;
  }
  if (query.what == "layouts") {
    const auto layouts = std::make_shared<const LayoutMap>(inspect_layouts(request));
    report.inspection = std::make_shared<const Inspection>(Inspection{.layouts = layouts});
    return;
  }
  if (query.what != "map" && query.what != "element") {
    throw InputError("usage", "a query asks for a map, an element, a program or layouts, not '" + query.what + "'");
  }
  LaunchRun* run = last_run();
  if (run == nullptr) throw InputError("no-run", "the worker that made this run is gone; run the kernel again");
  report.inspection = std::make_shared<const Inspection>(inspect_run(*run, query, observer));
}

}  // namespace tilescope::jobs
