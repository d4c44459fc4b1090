#include "app/jobs/run_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "app/jobs/compile.h"
#include "app/jobs/run_check.h"
#include "app/jobs/run_reference.h"
#include "core/fill.h"
#include "core/paths.h"
#include "core/text.h"
#include "profiler/timing.h"

namespace tilescope::jobs {
namespace {

using interpreter::Precision;
using profiler::DeviceInfo;

/// The share of the time budget for an interpretation that only checks bounds and measures rounding.
constexpr double kMeasuring = 0.25;
/// A sample says little about a launch with atomics, so that gets longer to finish.
constexpr double kAtomicsPatience = 5;
/// After this long, one program is taken to be endless.
constexpr double kProgramSeconds = 20;
constexpr double kFullProgramSeconds = 600;

/// The time budget for an interpretation whose values are compared.
double sample_seconds() {
  const std::optional<std::string> chosen = paths::environment("TILESCOPE_SAMPLE_SECONDS");
  return chosen ? std::fmin(std::fmax(std::strtod(chosen->c_str(), nullptr), 0), 1e6) : 4;
}

/// Nothing stands for the CPU.
std::optional<DeviceInfo> choose_device(const std::string& name) {
  if (name == "cpu") return std::nullopt;
  size_t index = 0;
  if (!name.empty() && name != "cuda") {
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.starts_with("cuda:") ? name.data() + 5 : end, end, index);
    if (parsed.ec != std::errc() || parsed.ptr != end) {
      throw InputError("usage", fmt::format("unknown device '{}'; use cpu, cuda or cuda:N", name));
    }
  }
  const profiler::DeviceList list = profiler::list_devices();
  if (index < list.devices.size()) return list.devices[index];
  if (name.empty()) return std::nullopt;
  if (list.devices.empty()) throw MachineError("no-gpu", list.problem + ". To run without a GPU, use --device cpu");
  throw MachineError("no-gpu",
                     fmt::format("there is no {}: this machine's last GPU is cuda:{}", name, list.devices.size() - 1));
}

ReferenceKind kind_of(const ReferenceSpec& spec) {
  switch (spec.kind) {
    case ReferenceSpec::Kind::Python: return ReferenceKind::Python;
    case ReferenceSpec::Kind::Files: return ReferenceKind::Files;
    case ReferenceSpec::Kind::Toolchain: return ReferenceKind::Toolchain;
    default: return ReferenceKind::Interpreter;
  }
}

class RunJob {
 public:
  RunJob(const JobRequest& request, Report& report, const JobObserver& observer, const ir::Kernel* kernel)
      : request_(request), report_(report), observer_(observer), evidence_{*report.launch, kernel} {}

  void run(const std::optional<DeviceInfo>& device) {
    const Launch& launch = evidence_.launch;
    result_ = {.device = device ? fmt::format("cuda:{}", device->index) : "cpu",
               .device_name = device ? device->name : "interpreter",
               .seed = request_.seed,
               .reference = kind_of(launch.reference),
               .coverage = {.programs = count_programs()}};
    if (result_.reference != ReferenceKind::Interpreter) reference_.emplace(launch, request_.python);
    prepare_inputs();
    save("in", evidence_.inputs);

    const bool crashed = device && !run_on_gpu(*device);
    if (reference_ && !crashed) {
      observer_.progress({"computing the reference"});
      evidence_.expected = reference_->compute(evidence_.inputs, evidence_.roles);
    }
    if (device) {
      interpret_beside_gpu(crashed);
    } else {
      interpret_alone();
    }
    if (crashed) return conclude({}, "the kernel crashed");

    save("out", evidence_.results());
    observer_.progress({"comparing"});
    const Assessment assessment = assess(evidence_);
    conclude(assessment, describe_check(assessment));
  }

 private:
  int64_t count_programs() const {
    int64_t programs = 1;
    for (const int64_t extent : evidence_.launch.grid) {
      if (__builtin_mul_overflow(programs, extent, &programs))
        throw InputError("limit", "the grid is too large to run");
    }
    return programs;
  }

  /// Reserving the tensors touches no memory, so a launch can be refused before it costs anything.
  void prepare_inputs() {
    observer_.progress({"filling the tensors"});
    evidence_.inputs = TensorSet(tensors_of(evidence_.launch));
    evidence_.roles = infer_roles(evidence_.inputs, evidence_.kernel, report_.abi);
    evidence_.programs_communicate =
        evidence_.kernel != nullptr && programs_communicate(*evidence_.kernel, report_.abi, evidence_.inputs);
    refuse_if_too_large();
    fill_tensors(evidence_.inputs, request_.seed);
  }

  void refuse_if_too_large() const {
    constexpr double kCopies = 4;       // The inputs, the GPU's results, and two interpretations.
    constexpr double kRecordBytes = 8;  // Who wrote each element, and when.
    double needed = kCopies * static_cast<double>(evidence_.inputs.used_bytes());
    const Tensor* largest = nullptr;
    for (const Tensor& tensor : evidence_.inputs.tensors()) {
      const bool held_as_f64 = reference_ || evidence_.roles.at(tensor.name).written;
      const double tables =
          (held_as_f64 ? sizeof(double) : 0) + (evidence_.roles.at(tensor.name).written ? kRecordBytes : 0);
      needed += tables * static_cast<double>(tensor.element_count());
      if (largest == nullptr || tensor.element_count() > largest->element_count()) largest = &tensor;
    }
    const auto memory = static_cast<double>(host_memory_bytes());
    if (needed <= memory) return;
    throw InputError("limit",
                     fmt::format("running and checking this launch needs about {} of memory ('{}' is {}), but this "
                                 "machine has {}; make it smaller, for example with --set",
                                 describe_bytes(needed), largest->name,
                                 describe_array(largest->spec.dtype, largest->spec.shape), describe_bytes(memory)),
                     largest->position);
  }

  void save(std::string_view folder, const TensorSet& tensors) const {
    if (request_.save.empty()) return;
    observer_.progress({"saving the tensors"});
    for (const Tensor& tensor : tensors.tensors()) {
      write_npy(fmt::format("{}/{}/{}.npy", request_.save, folder, tensor.name), tensors, tensor);
    }
  }

  void announce_kernel(std::string phase, double extra_seconds = 0) const {
    Progress progress{std::move(phase)};
    if (request_.timeout_seconds > 0) progress.kernel_deadline_seconds = request_.timeout_seconds + extra_seconds;
    observer_.progress(progress);
  }

  /// False if the kernel crashed.
  bool run_on_gpu(const DeviceInfo& device) {
    observer_.progress({"loading the kernel"});
    std::vector<std::string> blank;
    for (const auto& [name, role] : evidence_.roles) {
      if (role.blank) blank.push_back(name);
    }
    try {
      const profiler::GpuContext context(device);
      profiler::GpuLaunch launch(context, *report_.binary, report_.abi, evidence_.launch.grid, evidence_.inputs);
      evidence_.gpu = profiler::run_poisoned(
          launch, evidence_.inputs, blank, [&] { announce_kernel("running on the GPU"); },
          [&] { observer_.progress({"reading the results"}); });
      if (result_.coverage.programs > 0) time(launch);
      observer_.progress({"releasing the GPU"});
      return true;
    } catch (const profiler::KernelFault& fault) {
      observer_.progress({"looking for the cause of the crash"});
      findings_.push_back(fault.diagnostic());
      if (evidence_.kernel != nullptr)
        findings_.back().position = evidence_.kernel->location(evidence_.kernel->loc).position;
      return false;
    }
  }

  void time(profiler::GpuLaunch& launch) {
    std::vector<size_t> restored;
    for (const Tensor& tensor : evidence_.inputs.tensors()) {
      const TensorRole& role = evidence_.roles.at(tensor.name);
      const bool unknown = evidence_.kernel == nullptr && !tensor.spec.role;
      const bool in_place = unknown || (role.written && !role.blank);
      if (in_place && std::ranges::count(restored, tensor.storage) == 0) restored.push_back(tensor.storage);
    }
    try {
      const profiler::Timing timing =
          profiler::time_launch(launch, evidence_.inputs, restored, [&] { announce_kernel("timing", 1); });
      result_.time_us = timing.median_us;
      result_.timed_launches = timing.launches;
    } catch (const MachineError& error) {
      findings_.push_back({Severity::Warning, "not-timed", fmt::format("the kernel was not timed: {}", error.what())});
    }
  }

  Effort effort(double share = 1) const {
    if (request_.full || !request_.save.empty()) return {.seconds_for_one_program = kFullProgramSeconds};
    const bool atomics = std::ranges::any_of(evidence_.roles, [](const auto& entry) { return entry.second.atomic; });
    return {.seconds = sample_seconds() * share * (atomics ? kAtomicsPatience : 1),
            .seconds_for_one_program = kProgramSeconds * share};
  }

  std::unique_ptr<Interpretation> interpret(Precision precision, const Effort& effort) const {
    return std::make_unique<Interpretation>(*evidence_.kernel, report_.abi, evidence_.launch, evidence_.inputs,
                                            precision, effort, observer_);
  }

  /// Repeats `first` at the other precision: all of its programs if `wholly`, else enough to measure rounding.
  std::unique_ptr<Interpretation> interpret_again(const Interpretation& first, Precision precision, bool wholly) const {
    if (first.engine().stopped()) return nullptr;
    Effort again = effort(kMeasuring);
    again.find_races = false;
    again.most_programs = first.engine().programs_run();
    if (wholly) {
      again.seconds.reset();
    } else if (!again.seconds) {
      again.seconds = sample_seconds();
    }
    return interpret(precision, again);
  }

  void interpret_alone() {
    evidence_.declared = interpret(Precision::Declared, effort());
    evidence_.wide = interpret_again(*evidence_.declared, Precision::Float64, !reference_);
    for (const Diagnostic& finding : evidence_.declared->engine().diagnostics()) findings_.push_back(finding);
  }

  void interpret_beside_gpu(bool crashed) {
    if (evidence_.kernel == nullptr) return;
    try {
      evidence_.wide = interpret(Precision::Float64, effort(reference_ && !crashed ? kMeasuring : 1));
      if (!crashed) evidence_.declared = interpret_again(*evidence_.wide, Precision::Declared, false);
    } catch (const InputError& error) {
      findings_.push_back(error.diagnostic());
      findings_.back().severity = Severity::Warning;
      findings_.back().message.insert(0, "the interpreter's checks were skipped: ");
      return;
    }
    for (Diagnostic finding : evidence_.wide->engine().diagnostics()) {
      // The GPU came to an end, so a loop that did not was too slow here, or waits for a program that runs later.
      if (finding.code == "limit" || finding.code == "endless-loop") finding.severity = Severity::Warning;
      findings_.push_back(std::move(finding));
    }
  }

  /// For a GPU run that was compared whole, while the interpreter may have seen only a part.
  std::string describe_access_checks() const {
    if (!evidence_.gpu || !evidence_.wide || evidence_.wide->complete()) return {};
    return fmt::format("; accesses were checked on {} of {} programs, which cannot rule out a race",
                       evidence_.wide->engine().programs_run(), result_.coverage.programs);
  }

  /// Also settles the coverage, and the kind of reference.
  std::string describe_check(const Assessment& assessment) {
    if (!reference_ && !evidence_.wide) {
      result_.reference = ReferenceKind::None;
      return evidence_.gpu ? "nothing was compared: add a [reference] to the launch file" : "the kernel did not finish";
    }
    const Interpretation* sample = evidence_.limiting();
    Coverage& coverage = result_.coverage;
    coverage.checked = sample != nullptr ? sample->engine().programs_run() : coverage.programs;
    if (sample != nullptr && sample->engine().stopped()) return "the interpreter did not finish a program";
    if (assessment.outputs.empty()) return "nothing was compared: the kernel writes no tensor";

    std::string text = reference_ ? "checked against " + reference_->describe()
                                  : "checked only against its own source, interpreted in float64";
    if (sample == nullptr) return text + describe_access_checks();
    text += fmt::format(", on {} of {} programs", coverage.checked, coverage.programs);
    if (!assessment.undetermined.empty()) {
      text += fmt::format(", which say nothing about '{}'", join(assessment.undetermined, "', '"));
    } else {
      text += evidence_.gpu ? ", which cannot rule out a race" : ", which cannot rule out a race or unwritten elements";
    }
    return text + " (--full checks all)";
  }

  /// With a launch file, only such values as an autotuner's are guesses.
  bool is_guessed() const { return std::ranges::count(evidence_.launch.guesses, "grid", &Guess::name) > 0; }

  void conclude(const Assessment& assessment, std::string summary) {
    findings_.insert(findings_.end(), assessment.findings.begin(), assessment.findings.end());
    for (Diagnostic& finding : findings_) {
      if (finding.code != "race" || !is_guessed()) continue;
      finding.message += ". The cause may be the guessed grid or strides, so check them first";
    }
    const bool failed = std::ranges::count(findings_, Severity::Error, &Diagnostic::severity) > 0;
    const bool compared =
        std::ranges::any_of(assessment.outputs, [](const OutputResult& output) { return output.compared > 0; });
    result_.verdict = failed                                        ? Verdict::Fail
                      : compared && assessment.undetermined.empty() ? Verdict::Pass
                                                                    : Verdict::Unchecked;
    if (!compared) result_.coverage.checked = 0;
    result_.outputs = assessment.outputs;
    result_.summary = std::move(summary);
    if (!evidence_.launch.guesses.empty()) {
      result_.summary += is_guessed() ? "; the launch was guessed, and may not be one that you use"
                                      : "; what the launch leaves out was guessed";
    }

    report_.diagnostics.insert(report_.diagnostics.end(), findings_.begin(), findings_.end());
    if (failed) report_.status = ExitStatus::CheckFailed;
    report_.run = std::move(result_);
  }

  const JobRequest& request_;
  Report& report_;
  const JobObserver& observer_;
  Evidence evidence_;
  std::optional<UserReference> reference_;
  std::vector<Diagnostic> findings_;
  RunResult result_;
};

}  // namespace

void run(const JobRequest& request, Report& report, const JobObserver& observer) {
  const std::optional<DeviceInfo> device = choose_device(request.device);
  const BuildGoal goal = device ? BuildGoal{"cubin", device->sm} : BuildGoal{"tile"};
  const std::optional<ir::Kernel> kernel = build(request, goal, report, observer);
  const SourcePosition file{request.file};
  if (!report.launch) throw InputError("report", "this report holds no launch; save it again from the source", file);
  if (device && !report.binary) {
    throw InputError("report", "this report holds no binary; save one from `tilescope compile`, or use --device cpu",
                     file);
  }
  if (!device && !kernel) throw MachineError("no-gpu", "this build has no tile IR to interpret, so it needs a GPU");
  observer.draft(report);
  RunJob(request, report, observer, kernel ? &*kernel : nullptr).run(device);
}

}  // namespace tilescope::jobs
