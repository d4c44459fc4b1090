#include "app/jobs/profiling/measurement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "app/jobs/compile.h"
#include "app/jobs/profiling/counted_work.h"
#include "app/jobs/profiling/counter_choice.h"
#include "app/jobs/profiling/source_work.h"
#include "app/jobs/running/launch_run.h"
#include "app/jobs/saved_report.h"
#include "core/file.h"
#include "core/text.h"
#include "profiler/cupti/sampling.h"
#include "profiler/peaks.h"
#include "profiler/statistics.h"
#include "profiler/timing.h"

namespace tilescope::jobs {
namespace {

using profiler::CacheMode;
using profiler::Rig;

constexpr std::array<std::string_view, 3> kModes{"cold", "hot", "graph"};
/// What CUPTI may take beside the kernels themselves.
constexpr double kCuptiSeconds = 30;

class Measurement {
 public:
  Measurement(const BuiltSide& side, const JobRequest& request, const JobObserver& observer, Profile& profile)
      : side_(side), report_(*side.report), request_(request), observer_(observer), profile_(profile) {}

  void run(const profiler::DeviceInfo& device, const Report* baseline) {
    step("inputs", [&] {
      observer_.progress({"filling the tensors"});
      gpu_ = &WarmGpu::of(device);
      gpu_->load(*report_.launch, request_.seed);
    });
    profile_.device = profiler::facts_of(gpu_->context());
    const profiler::GpuContext::Scope scope(gpu_->context());
    LoadedBuild loaded(gpu_->memory(), report_, request_, observer_);
    const profiler::TimedLaunch timed{&loaded.launch(), &gpu_->inputs(), ready_tensors(loaded)};
    const Rig rig({&timed, 1}, cache_mode_of(request_.profile), gpu_->helpers());
    std::future<CounterChoice> counters = prepare_counters();
    step("time", [&] { time(rig); });
    if (baseline != nullptr) attempt("baseline", [&] { compare(timed, *baseline); });

    // From here on, nothing else reads the inputs, which the interpreter changes for a while.
    std::future<Work> source_work;
    if (side_.kernel != nullptr) {
      source_work = std::async(std::launch::async, [this, abi = source_abi(report_), grid = report_.launch->grid] {
        return count_work(*side_.kernel, abi, grid, gpu_->inputs());
      });
    }
    attempt("samples", [&] { sample(rig); });
    attempt("counters", [&] { count(rig, counters); });
    if (cupti_ != nullptr) cupti_->detach();
    find_peaks();
    take_source_work(source_work);
  }

 private:
  bool skips(std::string_view part) const { return std::ranges::count(request_.profile.skip, part) > 0; }

  void step(const char* name, const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double, std::micro> spent = std::chrono::steady_clock::now() - start;
    report_.timings.push_back({name, std::round(spent.count()) / 1e3});
  }

  void attempt(const char* part, const std::function<void()>& work) {
    if (skips(part)) return profile_.missing.push_back({part, "left out, as was asked"});
    try {
      step(part, work);
    } catch (const MachineError& error) {
      profile_.missing.push_back({part, error.what()});
      const std::string& code = error.diagnostic().code;
      if (code == "no-samples") report_.fail(error);
      if (code == "no-cupti" && std::ranges::count(report_.diagnostics, code, &Diagnostic::code) == 0) {
        report_.diagnostics.push_back({Severity::Note, code, error.what()});
      }
    }
  }

  /// Gives the storages that the kernel updates in place. What an earlier kernel changed, and this one reads, is reset.
  std::vector<size_t> ready_tensors(LoadedBuild& loaded) {
    const TensorSet& inputs = gpu_->inputs();
    TensorRoles& roles = roles_ = infer_roles(inputs, side_.kernel, source_abi(report_));
    if (side_.kernel == nullptr) {
      for (const Tensor& tensor : inputs.tensors()) gpu_->changed.insert(tensor.storage);
      loaded.observe_roles(inputs, roles);
    }
    for (const Tensor& tensor : inputs.tensors()) {
      const TensorRole& role = roles.at(tensor.name);
      if (!role.written && gpu_->changed.erase(tensor.storage) > 0) gpu_->memory().upload(inputs, tensor.storage);
    }
    for (const Tensor& tensor : inputs.tensors()) {
      if (roles.at(tensor.name).written) gpu_->changed.insert(tensor.storage);
    }
    return storages_in_place(inputs, roles);
  }

  void time(const Rig& rig) {
    Timing timing = profiler::time_until_settled(rig, profile_.device->sm_clock_mhz,
                                                 [&] { announce_kernels(request_, observer_, "timing", 1, 1); });
    timing.mode = kModes[static_cast<size_t>(rig.mode())];
    if (!timing.settled && timing.samples_us.size() >= profiler::kFewestPairs) {
      report_.diagnostics.push_back(
          {Severity::Note, "noisy",
           fmt::format("the median time is known only to {:.1f}%; check that nothing else uses the GPU",
                       100 * timing.uncertainty)});
    }
    profile_.timing = std::move(timing);
  }

  /// On other tensors the two would not be doing the same work.
  void compare(const profiler::TimedLaunch& timed, const Report& baseline) {
    if (!baseline.binary || !baseline.launch ||
        !same_tensors(TensorSet(tensors_of(*baseline.launch)), gpu_->inputs())) {
      throw MachineError("baseline", "its tensors are not this launch's, so the two were not timed in turns");
    }
    const profiler::GpuContext::Scope scope(gpu_->context());
    LoadedBuild earlier(gpu_->memory(), baseline, request_, observer_);
    const std::vector<size_t> written = storages_written_by(baseline);
    gpu_->changed.insert(written.begin(), written.end());
    const std::array launches{profiler::TimedLaunch{&earlier.launch(), timed.inputs, written}, timed};
    const Rig rig(launches, cache_mode_of(request_.profile), gpu_->helpers());
    try {
      const auto times = profiler::time_launches(
          rig, [&] { announce_kernels(request_, observer_, "timing the baseline", launches.size(), 1); });
      profile_.against_baseline = profiler::compare_times(times[0], times[1]);
    } catch (profiler::KernelFault& fault) {
      fault.diagnostic().message.insert(0, "while the baseline ran, ");
      throw;
    }
    rig.prepare(*timed.launch);
    gpu_->context().wait();
  }

  /// But for outputs that neither it nor this build reads. With no tile IR, that may be any other.
  std::vector<size_t> storages_written_by(const Report& baseline) const {
    const std::optional<ir::Kernel> kernel = tile_ir_of(baseline, request_.profile.baseline);
    const TensorRoles theirs = infer_roles(gpu_->inputs(), kernel ? &*kernel : nullptr, source_abi(baseline));
    std::vector<size_t> storages;
    for (const Tensor& tensor : gpu_->inputs().tensors()) {
      const TensorRole& role = theirs.at(tensor.name);
      const bool may_write = role.written || (!kernel && !tensor.spec.role);
      if (may_write && !(roles_.at(tensor.name).blank && (role.blank || !kernel))) storages.push_back(tensor.storage);
    }
    return storages;
  }

  void sample(const Rig& rig) {
    announce_kernels(request_, observer_, "sampling the stalls", 3, kCuptiSeconds);
    profile_.sampling = profiler::cupti::sample_stalls(cupti(), rig, *report_.binary, profile_.timing->median_us);
  }

  const profiler::cupti::Library& cupti() {
    cupti_ = &gpu_->cupti();
    std::erase_if(report_.versions, [](const ToolVersion& tool) { return tool.name == "cupti"; });
    report_.versions.push_back({"cupti", cupti_->version()});
    return *cupti_;
  }

  /// Where the chip is known, this need not wait for the GPU.
  std::future<CounterChoice> prepare_counters() {
    if (!gpu_->chip || skips("counters")) return {};
    return std::async(std::launch::async, choose_counters, std::cref(cupti()), std::cref(*gpu_->chip),
                      report_.stage("ptx"), request_.profile.metrics);
  }

  void count(const Rig& rig, std::future<CounterChoice>& prepared) {
    // A pass that counts arithmetic runs instrumented code.
    constexpr size_t kSlowdown = 20;
    const auto announce = [&] {
      announce_kernels(request_, observer_, "reading the counters", kSlowdown, kCuptiSeconds);
    };
    announce();
    if (skips("samples")) cupti().attach(gpu_->context().handle());
    if (!gpu_->chip) gpu_->chip = profiler::cupti::ask_chip(cupti(), gpu_->context());
    const CounterChoice choice =
        prepared.valid() ? prepared.get()
                         : choose_counters(cupti(), *gpu_->chip, report_.stage("ptx"), request_.profile.metrics);
    profile_.counters = choice.plan->collect(rig, announce);
    profile_.asked_metrics = choice.asked;
    profile_.missing.insert(profile_.missing.end(), choice.missing.begin(), choice.missing.end());
    for (const InputError& refusal : choice.refusals) report_.fail(refusal);
    if (const std::optional<Work> work = work_from_counters(profile_, choice.arithmetic))
      profile_.work.push_back(*work);
  }

  void find_peaks() {
    announce_kernels(request_, observer_, "measuring the GPU's peaks", 1, kCuptiSeconds);
    profile_.peaks = gpu_->peaks(*profile_.device, false, false);
    attempt("peaks", [&] { profile_.peaks = gpu_->peaks(*profile_.device, true, request_.no_cache); });
    observer_.progress({"counting the operations"});
  }

  void take_source_work(std::future<Work>& work) {
    if (!work.valid()) return profile_.missing.push_back({"operations", "there is no tile IR to count them in"});
    try {
      profile_.work.insert(profile_.work.begin(), work.get());
    } catch (const InputError& error) {
      profile_.missing.push_back({"operations", error.what()});
    }
  }

  const BuiltSide& side_;
  Report& report_;
  const JobRequest& request_;
  const JobObserver& observer_;
  Profile& profile_;
  WarmGpu* gpu_ = nullptr;
  TensorRoles roles_;
  const profiler::cupti::Library* cupti_ = nullptr;  ///< Once it has been used.
};

}  // namespace

CacheMode cache_mode_of(const ProfileOptions& options) {
  const auto* found = std::ranges::find(kModes, options.mode.empty() ? kModes.front() : options.mode);
  if (found == kModes.end())
    throw InputError("usage", "there is no mode '" + options.mode + "'; use cold, hot or graph");
  return static_cast<CacheMode>(found - kModes.begin());
}

std::optional<Report> read_baseline(const JobRequest& request) {
  const std::string& file = request.profile.baseline;
  if (file.empty()) return std::nullopt;
  Report baseline = read_saved_report(request, file);
  if (baseline.profile != nullptr) return baseline;
  throw InputError("report", "this report holds no profile; save one with `tilescope profile FILE -o PATH`", {file});
}

bool is_measuring_step(std::string_view name) {
  return is_listed(" inputs time baseline samples counters peaks ", name);
}

void measure(const BuiltSide& side, const profiler::DeviceInfo& device, const Report* baseline,
             const JobRequest& request, const JobObserver& observer, Profile& profile) {
  try {
    Measurement(side, request, observer, profile).run(device, baseline);
  } catch (profiler::KernelFault& fault) {
    fault.diagnostic().message += ". `tilescope run` looks for the line";
    throw;
  }
}

}  // namespace tilescope::jobs
