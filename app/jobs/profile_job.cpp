#include "app/jobs/profile_job.h"

#include <algorithm>
#include <future>

#include "app/jobs/compile.h"
#include "app/jobs/profiling/measurement.h"
#include "app/jobs/profiling/source_work.h"
#include "app/jobs/running/launch_run.h"
#include "compiler/toolchain/compatibility.h"
#include "core/text.h"
#include "profiler/advice/advise.h"
#include "profiler/analysis/analyse.h"

namespace tilescope::jobs {
namespace {

void check_options(const ProfileOptions& options) {
  cache_mode_of(options);
  for (const std::string& part : options.skip) {
    if (is_listed(" counters samples peaks ", part)) continue;
    throw InputError("usage", "there is no part '" + part + "' to skip; use counters, samples or peaks");
  }
  if (!options.metrics.empty() && std::ranges::count(options.skip, "counters") > 0) {
    throw InputError("usage", "--metrics needs the counters that --skip leaves out");
  }
}

/// What is read from a build alone.
struct Reading {
  Report build;
  Analysis analysis;
  std::vector<Missing> missing;
};

/// Works on a copy, so that the GPU can be measured meanwhile.
Reading read_code(const JobRequest& request, Report build) {
  Reading reading{std::move(build)};
  try {
    if (reading.build.stage("sass") == nullptr) disassemble(request, reading.build);
  } catch (const MachineError& error) {
    reading.missing.push_back({"sass", error.what()});
  }
  reading.analysis = profiler::analyse(reading.build, reading.missing);
  return reading;
}

void take_reading(Reading reading, Report& report, Profile& profile) {
  report.stages = std::move(reading.build.stages);
  for (const ToolVersion& tool : reading.build.versions) {
    if (std::ranges::count(report.versions, tool) == 0) report.versions.push_back(tool);
  }
  for (const StageTime& time : reading.build.timings) {
    if (std::ranges::count(report.timings, time) == 0) report.timings.push_back(time);
  }
  profile.analysis = std::move(reading.analysis);
  profile.missing.insert(profile.missing.end(), reading.missing.begin(), reading.missing.end());
  if (profile.analysis.occupancy && profile.device)
    profile.analysis.occupancy->multiprocessors = profile.device->multiprocessors;
}

/// "" if it can.
std::string why_not_measured(const JobRequest& request, const Report& report,
                             const std::optional<profiler::DeviceInfo>& device) {
  if (const auto note = std::ranges::find(report.diagnostics, "no-launch", &Diagnostic::code);
      note != report.diagnostics.end()) {
    return note->message;
  }
  if (std::ranges::count(report.launch->grid, 0) > 0) return "the grid is empty, so nothing runs";
  if (device) return toolchain::why_gpu_refuses(device->sm, report.binary->arch).value_or("");
  return request.device == "cpu" ? "the device is the CPU; choose a GPU to measure" : profiler::list_devices().problem;
}

void show_as_saved(const JobRequest& request, Report& report) {
  const ProfileOptions& options = request.profile;
  const std::optional<Timing>& timing = report.profile->timing;
  if (!options.metrics.empty() || (!options.mode.empty() && timing && options.mode != timing->mode)) {
    report.diagnostics.push_back(
        {Severity::Note, "not-measured",
         "the profile is shown as it was saved; --mode and --metrics need a GPU that runs it"});
  }
  if (options.baseline.empty()) return;
  // It took turns with some baseline of that time, which need not be this one.
  auto profile = std::make_shared<Profile>(*report.profile);
  profile->against_baseline.reset();
  report.profile = std::move(profile);
}

void count_without_gpu(const BuiltSide& side, const JobRequest& request, const JobObserver& observer,
                       Profile& profile) {
  try {
    if (side.kernel == nullptr)
      return profile.missing.push_back({"operations", "there is no tile IR to count them in"});
    observer.progress({"counting the operations"});
    TensorSet inputs = make_inputs(*side.report->launch, request.seed);
    profile.work.push_back(count_work(*side.kernel, source_abi(*side.report), side.report->launch->grid, inputs));
  } catch (const InputError& error) {
    profile.missing.push_back({"operations", error.what()});
  }
}

}  // namespace

void profile(const JobRequest& request, Report& report, const JobObserver& observer) {
  check_options(request.profile);
  const std::optional<Report> baseline = read_baseline(request);
  const std::optional<profiler::DeviceInfo> device = choose_device(request.device);
  // The report brings the listings; sending each ahead of it too would only delay the profile.
  const JobObserver building{.progress = observer.progress, .draft = observer.draft};
  const std::optional<ir::Kernel> kernel =
      build(request, {"cubin", device ? std::optional(device->sm) : std::nullopt}, report, building);
  if (report.binary && report.profile != nullptr && !why_not_measured(request, report, device).empty()) {
    return show_as_saved(request, report);
  }
  report.profile.reset();
  if (!report.binary)
    throw InputError("report", "this report holds no binary; compile its source again", {request.file});
  std::erase_if(report.timings, [](const StageTime& time) { return is_measuring_step(time.stage); });

  const BuiltSide side{&report, kernel ? &*kernel : nullptr, request.file};
  std::future<Reading> reading = std::async(std::launch::async, read_code, request, report);
  auto profile = std::make_shared<Profile>();
  if (std::string why = why_not_measured(request, report, device); !why.empty()) {
    profile->missing.push_back({"time", std::move(why)});
    count_without_gpu(side, request, observer, *profile);
  } else {
    prepare_to_run(side, device);
    observer.draft(report);
    measure(side, *device, baseline ? &*baseline : nullptr, request, observer, *profile);
  }
  observer.progress({"reading the code"});
  take_reading(reading.get(), report, *profile);
  report.profile = profile;
  profile->advice = profiler::advise(report);
}

}  // namespace tilescope::jobs
