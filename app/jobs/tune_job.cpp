#include "app/jobs/tune_job.h"

#include <algorithm>

#include "app/jobs/saved_report.h"
#include "app/jobs/tuning/builds.h"
#include "app/jobs/tuning/problem.h"
#include "app/jobs/tuning/search.h"
#include "core/first_error.h"

namespace tilescope::jobs {
namespace {

/// Throws what is wrong with the request so changed, before any GPU is asked for.
Report require_sketch(JobRequest request, const Settings& more, Report& report) {
  request.sets.insert(request.sets.end(), more.begin(), more.end());
  Report sketch = sketch_launch(std::move(request), std::nullopt);
  report.sources = sketch.sources;
  if (const Diagnostic* error = first_error(sketch.diagnostics)) throw Failure(sketch.status, *error);
  return sketch;
}

/// A name that the launch lacks would fail every candidate alike, whereas a value that it refuses fails only its own.
void check_varied_names(const JobRequest& request) {
  for (const TuneAxis& axis : request.tune->varied) {
    if (axis.values.empty()) throw InputError("usage", "there are no values to try for " + axis.name);
    if (std::ranges::count(request.tune->varied, axis.name, &TuneAxis::name) > 1) {
      throw InputError("usage", axis.name + " is varied twice; give all its values in one list");
    }
    JobRequest changed = request;
    changed.sets.push_back(axis.name + "=" + axis.values.front());
    const Report sketch = sketch_launch(changed, std::nullopt);
    const Diagnostic* error = first_error(sketch.diagnostics);
    if (error != nullptr && error->code == "usage") throw InputError(*error);
  }
}

}  // namespace

void tune(const JobRequest& asked, Report& report, const JobObserver& observer) {
  JobRequest request = asked;
  if (request.tune == nullptr) request.tune = std::make_shared<const TuneOptions>();
  const TuneOptions& options = *request.tune;
  if (names_saved_report(request)) {
    throw InputError("usage", "a saved report is used as it is; tune its source or launch file", {request.file});
  }
  observer.progress({"reading the source"});
  Settings sizes;
  std::vector<Launch> sized;
  for (const std::string& toolchain : options.toolchains) {
    request.toolchain = toolchain;
    require_sketch(request, {}, report);
  }
  if (!options.toolchains.empty()) request.toolchain = options.toolchains.front();
  for (const Settings& size : options.sizes) {
    sized.push_back(require_sketch(request, size, report).launch.value());
    sizes.insert(sizes.end(), size.begin(), size.end());
  }
  const Report own = require_sketch(request, {}, report);
  check_varied_names(request);
  report.kernel = own.kernel;
  report.source_file = own.source_file;
  if (options.toolchains.size() < 2) report.toolchain = own.toolchain;

  const auto launch_with = [&](const std::string& setting) {
    JobRequest changed = request;
    pin_guesses(own, changed);
    changed.sets.push_back(setting);
    return sketch_launch(std::move(changed), std::nullopt).launch;
  };
  const Space space = choose_space(options, {own, request.sets, sizes, sized, launch_with});
  report.guesses = own.guesses;
  std::erase_if(report.guesses,
                [&](const Guess& guess) { return std::ranges::count(space.names, guess.name, &TunedName::name) > 0; });
  report.tuning = std::make_shared<const Tuning>(space.origin, space.names, own.launch_file);
  search(request, space, report, observer);
}

}  // namespace tilescope::jobs
