#include "app/jobs/comparing/builds.h"

#include <algorithm>

#include "app/jobs/comparing/workers.h"
#include "core/file.h"
#include "core/first_error.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::jobs {
namespace {

JobRequest request_for(const Side& side, const JobRequest& common) {
  JobRequest request{.kind = JobKind::Compile,
                     .file = side.file.empty() ? common.file : side.file,
                     .kernel = common.kernel,
                     .arch = side.arch.empty() ? common.arch : side.arch,
                     .toolchain = side.toolchain.empty() ? common.toolchain : side.toolchain,
                     .sets = common.sets,
                     .unsaved = common.unsaved,
                     .no_cache = common.no_cache,
                     .last_stage = common.last_stage,
                     .device = common.device,
                     .python = common.python};
  request.sets.insert(request.sets.end(), side.sets.begin(), side.sets.end());
  return request;
}

std::string label_for(const Side& side, const JobRequest& request) {
  if (!side.label.empty()) return side.label;
  std::vector<std::string> parts{side.toolchain, side.arch, join(side.sets, " ")};
  std::erase(parts, "");
  return parts.empty() ? paths::for_display(request.file) : join(parts, " ");
}

/// What an earlier run found is not this comparison's to repeat, but why there is no build is.
void forget_run(Report& saved) {
  const bool was_run = saved.kind == JobKind::Run || saved.run;
  if (saved.binary || (saved.run && !saved.stages.empty())) {
    if (was_run) saved.diagnostics.clear();
    std::erase_if(saved.diagnostics, [](const Diagnostic& found) { return found.severity == Severity::Error; });
    saved.status = ExitStatus::Success;
  }
  saved.kind = JobKind::Compile;
  saved.run.reset();
}

std::vector<Report> read_saved_builds(const std::string& file, const std::string& label) {
  std::vector<Report> builds(1);
  try {
    builds.front() = report_from_json(read_file(file), file);
  } catch (const Failure& failure) {
    builds.front().fail(failure);
  }
  if (builds.front().variants.empty()) {
    builds.front().label = label.empty() ? paths::for_display(file) : label;
  } else {
    builds = std::vector(std::move(builds.front().variants));
    for (Report& build : builds) build.label.insert(0, label.empty() ? "" : label + ": ");
  }
  for (Report& build : builds) {
    forget_run(build);
    if (build.status != ExitStatus::Success || !build.stages.empty()) continue;
    build.fail(InputError("report", "this report holds no build; save one with `tilescope compile --json`", {file}));
  }
  return builds;
}

/// The report of a run has a binary and no SASS. Where it cannot be disassembled, the earlier stages must do.
void add_missing_sass(Variants& variants, const JobObserver& observer) {
  for (Report& build : variants.reports) {
    if (!build.binary || build.stage("sass") != nullptr) continue;
    const TemporaryDirectory folder;
    const JobRequest request{.file = folder.write("build.json", report_to_json(build)), .last_stage = "sass"};
    const Report completed = std::move(execute_apart({{build.label, request}}, observer).front());
    if (const Listing* sass = completed.stage("sass")) {
      build.stages.push_back(*sass);
    } else {
      build.diagnostics.push_back(
          {Severity::Warning, "no-sass", "its SASS is not compared: " + first_error_line(completed)});
    }
  }
}

}  // namespace

Variants build_sides(const std::vector<Side>& sides, const JobRequest& request, std::optional<int> gpu_sm,
                     const JobObserver& observer) {
  Variants variants;
  std::vector<SideJob> jobs;
  std::vector<size_t> places;
  for (const Side& side : sides) {
    const JobRequest own = request_for(side, request);
    if (own.file.ends_with(".json")) {
      for (Report& build : read_saved_builds(own.file, side.label)) variants.reports.push_back(std::move(build));
    } else {
      jobs.push_back({label_for(side, own), own});
      places.push_back(variants.reports.size());
      variants.reports.emplace_back();
    }
    variants.files.resize(variants.reports.size(), own.file);
  }
  add_missing_sass(variants, observer);

  const auto saved =
      std::ranges::find_if(variants.reports, [](const Report& build) { return build.binary.has_value(); });
  const std::string usual_arch = gpu_sm                            ? "sm_" + std::to_string(*gpu_sm)
                                 : saved != variants.reports.end() ? saved->arch
                                                                   : "";
  for (SideJob& job : jobs) {
    if (job.request.arch.empty()) job.request.arch = usual_arch;
  }
  std::vector<Report> built = execute_apart(jobs, observer);
  for (size_t i = 0; i < jobs.size(); ++i) {
    built[i].label = jobs[i].label;
    if (built[i].toolchain.empty()) built[i].toolchain = jobs[i].request.toolchain;
    variants.reports[places[i]] = std::move(built[i]);
  }
  return variants;
}

std::string first_error_line(const Report& report) {
  const Diagnostic* error = first_error(report.diagnostics);
  return error == nullptr ? "" : error->message.substr(0, error->message.find('\n'));
}

}  // namespace tilescope::jobs
