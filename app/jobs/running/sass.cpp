#include "app/jobs/running/sass.h"

#include "app/jobs/compile.h"

namespace tilescope::jobs {

Listing sass_of(const Report& report, const JobRequest& request) {
  if (const Listing* sass = report.stage("sass")) return *sass;
  Report copy = report;
  try {
    disassemble(request, copy);
  } catch (const MachineError&) {
    return {};
  }
  return *copy.stage("sass");
}

}  // namespace tilescope::jobs
