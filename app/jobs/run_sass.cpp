#include "app/jobs/run_sass.h"

#include "app/jobs/building/machine_code.h"

namespace tilescope::jobs {

Listing sass_of(const Report& report, const JobRequest& request) {
  if (const Listing* sass = report.stage("sass")) return *sass;
  Report copy = report;
  try {
    add_sass({request, copy, JobObserver{}, "sass", request.no_cache ? cache::Cache() : cache::Cache::of_user()});
  } catch (const MachineError&) {
    return {};
  }
  return *copy.stage("sass");
}

}  // namespace tilescope::jobs
