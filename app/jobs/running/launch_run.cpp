#include "app/jobs/running/launch_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "app/jobs/causes/explain.h"
#include "app/jobs/compile.h"
#include "app/jobs/running/files.h"
#include "app/jobs/running/gathering.h"
#include "app/jobs/running/host_memory.h"
#include "app/jobs/running/repeats.h"
#include "app/jobs/running/sanitizer.h"
#include "compiler/ir/printer.h"
#include "core/fill.h"
#include "core/paths.h"
#include "core/text.h"
#include "profiler/statistics.h"
#include "profiler/timing.h"

namespace tilescope::jobs {
namespace {

using interpreter::Precision;
using profiler::DeviceInfo;

/// The share of the time budget for an interpretation that only checks bounds and measures rounding.
constexpr double kMeasuring = 0.25;
/// A sample says little about a launch with atomics, so that gets longer to finish.
constexpr double kAtomicsPatience = 5;
/// So does the search for the cause of a wrong element.
constexpr double kSearchPatience = 8;
constexpr double kFullProgramSeconds = 600;

/// The time budget for an interpretation whose values are compared.
double sample_seconds() {
  const std::optional<std::string> chosen = paths::environment("TILESCOPE_SAMPLE_SECONDS");
  return chosen ? std::fmin(std::fmax(std::strtod(chosen->c_str(), nullptr), 0), 1e6) : 4;
}

ReferenceKind kind_of(const ReferenceSpec& spec) {
  switch (spec.kind) {
    case ReferenceSpec::Kind::Python: return ReferenceKind::Python;
    case ReferenceSpec::Kind::Files: return ReferenceKind::Files;
    case ReferenceSpec::Kind::Toolchain: return ReferenceKind::Toolchain;
    default: return ReferenceKind::Interpreter;
  }
}

/// With a launch file, only such values as an autotuner's are guesses.
bool is_guessed(const Launch& launch) { return std::ranges::count(launch.guesses, "grid", &Guess::name) > 0; }

std::string saved_path(const JobRequest& request, std::string_view folder, const Tensor& tensor) {
  return fmt::format("{}/{}/{}.npy", request.save, folder, tensor.name);
}

bool same_reference(ReferenceSpec first, const ReferenceSpec& second) {
  first.position = second.position;
  return first == second;
}

}  // namespace

void prepare_to_run(const BuiltSide& side, const std::optional<DeviceInfo>& device) {
  Report& report = *side.report;
  const SourcePosition file{side.file};
  if (!report.launch) throw InputError("report", "this report holds no launch; save it again from the source", file);
  if (const auto note = std::ranges::find(report.diagnostics, "no-launch", &Diagnostic::code);
      note != report.diagnostics.end()) {
    Diagnostic refusal = *note;
    refusal.severity = Severity::Error;
    report.diagnostics.erase(note);
    throw InputError(std::move(refusal));
  }
  if (device && !report.binary) {
    throw InputError("report", "this report holds no binary; save one from `tilescope compile`, or use --device cpu",
                     file);
  }
  if (!device && side.kernel == nullptr) {
    throw MachineError("no-gpu",
                       "this build needs a GPU, as the CPU runs only what the embedded front end can read; use a "
                       "machine with one, through --runner or a report saved with `tilescope compile --json`");
  }
  const ReferenceSpec& reference = report.launch->reference;
  if (!device && reference.kind == ReferenceSpec::Kind::Toolchain) {
    throw MachineError("no-gpu", fmt::format("the reference is the code that {} builds, which needs a GPU; use a "
                                             "machine with one, or leave [reference] out to check against the source",
                                             reference.toolchain));
  }
  if (side.file.ends_with(".json")) relocate_files(report, side.file);
}

bool same_tensors(const TensorSet& first, const TensorSet& second) {
  return std::ranges::equal(first.tensors(), second.tensors(),
                            [](const Tensor& a, const Tensor& b) { return a.name == b.name && a.spec == b.spec; });
}

LaunchRun::LaunchRun(const BuiltSide& side, const JobRequest& request, const std::optional<DeviceInfo>& device,
                     const JobObserver& observer)
    : side_(side),
      report_(*side.report),
      request_(request),
      device_(device),
      observer_(observer),
      evidence_{*report_.launch, side.kernel} {}

void LaunchRun::run_alone() { run(); }

void LaunchRun::run_as_side(LaunchRun* previous) {
  is_side_ = true;
  previous_ = previous;
  run();
  previous_ = nullptr;
}

bool LaunchRun::has_same_source(const BuiltSide& other) const {
  return side_.kernel != nullptr && other.kernel != nullptr && evidence_.launch.grid == other.report->launch->grid &&
         source_abi(report_) == source_abi(*other.report) && ir::print(*side_.kernel) == ir::print(*other.kernel);
}

void LaunchRun::run() {
  const Launch& launch = evidence_.launch;
  result_ = {.device = device_ ? fmt::format("cuda:{}", device_->index) : "cpu",
             .device_name = device_ ? device_->name : "interpreter",
             .seed = request_.seed,
             .reference = kind_of(launch.reference),
             .coverage = {.programs = count_programs()}};
  if (result_.reference == ReferenceKind::Toolchain) {
    peer_.emplace(side_, request_, *device_, observer_);
  } else if (result_.reference != ReferenceKind::Interpreter) {
    user_reference_.emplace(launch, request_.python);
  }
  prepare_inputs();
  protect_files_from_saving();
  save("in", evidence_.inputs);

  if (device_) run_on_gpu();
  try {
    if (has_reference() && !crashed_) compute_reference();
  } catch (const InputError& error) {
    // Shapes that defeat the reference may also send the kernel out of bounds, which is the more useful news.
    if (evidence_.kernel == nullptr) throw;
    const std::unique_ptr<Interpretation> alone = interpret(Precision::Declared, effort(kMeasuring));
    const std::vector<Diagnostic> found = alone->engine().diagnostics();
    if (std::ranges::count(found, "out-of-bounds", &Diagnostic::code) == 0) throw;
    findings_.insert(findings_.end(), found.begin(), found.end());
    findings_.emplace_back(error.diagnostic()).severity = Severity::Warning;
    return conclude("nothing was compared: the reference failed too");
  }
  if (device_) {
    interpret_beside_gpu();
  } else {
    interpret_alone();
  }
  if (crashed_) {
    take_interpreter_findings();
    return conclude("the kernel crashed");
  }

  save("out", evidence_.results());
  observer_.progress({"comparing"});
  assessment_ = assess(evidence_);
  look_closer();
  take_interpreter_findings();
  explain(evidence_, source_abi(report_), report_.toolchain, findings_, assessment_);
  conclude(describe_check());
}

int64_t LaunchRun::count_programs() const {
  int64_t programs = 1;
  for (const int64_t extent : evidence_.launch.grid) {
    if (__builtin_mul_overflow(programs, extent, &programs)) throw InputError("limit", "the grid is too large to run");
  }
  return programs;
}

/// Reserving the tensors touches no memory, so a launch can be refused before it costs anything.
void LaunchRun::prepare_inputs() {
  observer_.progress({"filling the tensors"});
  evidence_.inputs = TensorSet(tensors_of(evidence_.launch));
  evidence_.roles = infer_roles(evidence_.inputs, evidence_.kernel, source_abi(report_));
  evidence_.programs_communicate =
      evidence_.kernel != nullptr && programs_communicate(*evidence_.kernel, source_abi(report_), evidence_.inputs);
  evidence_.may_use_tensor_cores = may_use_tensor_cores(report_);
  if (device_) require_room_on(*device_, evidence_.inputs);
  require_room_on_host(evidence_, has_reference());
  fill_tensors(evidence_.inputs, request_.seed);
}

void LaunchRun::protect_files_from_saving() const {
  if (request_.save.empty()) return;
  for (const Tensor& tensor : evidence_.inputs.tensors()) {
    for (const char* folder : {"in", "out"}) refuse_saving_over(evidence_.launch, saved_path(request_, folder, tensor));
  }
}

void LaunchRun::save(std::string_view folder, const TensorSet& tensors) const {
  if (request_.save.empty()) return;
  observer_.progress({"saving the tensors"});
  for (const Tensor& tensor : tensors.tensors()) {
    write_npy(saved_path(request_, folder, tensor), tensors, tensor);
  }
}

void LaunchRun::run_on_gpu() {
  std::optional<Sanitizer> sanitizer;
  if (request_.sanitize) sanitizer.emplace(report_, request_, observer_);
  observer_.progress({"loading the kernel"});
  try {
    const profiler::GpuContext context(*device_);
    const profiler::GpuTensors memory(context, evidence_.inputs);
    LoadedBuild loaded(memory, report_, request_, observer_);
    if (evidence_.kernel == nullptr) loaded.observe_roles(evidence_.inputs, evidence_.roles);
    evidence_.gpu = loaded.run(evidence_.inputs, evidence_.roles);
    find_varying_outputs(loaded);
    if (!is_side_ && result_.coverage.programs > 0) time(loaded.launch());
    observer_.progress({"releasing the GPU"});
  } catch (const profiler::KernelFault& fault) {
    observer_.progress({"looking for the cause of the crash"});
    crashed_ = true;
    findings_.emplace_back(fault.diagnostic()).message += offer_sanitizer(request_);
    const ir::Kernel* kernel = evidence_.kernel;
    findings_.back().position =
        kernel != nullptr ? kernel->location(kernel->loc).position : SourcePosition{report_.source_file};
  } catch (const MachineError& error) {
    // The build may have warned of this very thing.
    std::erase_if(report_.diagnostics, [&](const Diagnostic& found) { return found.message == error.what(); });
    throw;
  }
  if (sanitizer) result_.sanitized = sanitizer->run(*device_, evidence_.inputs, findings_);
}

void LaunchRun::time(profiler::GpuLaunch& launch) {
  const profiler::TimedLaunch timed{&launch, &evidence_.inputs, storages_in_place(evidence_.inputs, evidence_.roles)};
  try {
    const std::vector<double> times = profiler::time_launches(profiler::Rig({&timed, 1}), [&] {
                                        announce_kernels(request_, observer_, "timing", 1, 1);
                                      }).front();
    result_.time_us = profiler::median(times);
    result_.timed_launches = static_cast<int>(times.size());
  } catch (const MachineError& error) {
    findings_.push_back({Severity::Warning, "not-timed", fmt::format("the kernel was not timed: {}", error.what())});
  }
}

void LaunchRun::find_varying_outputs(LoadedBuild& loaded) {
  const RepeatCheck repeats = check_repeats(loaded, evidence_, report_, request_);
  result_.repeats = repeats.launches;
  result_.varying = repeats.varying;
  varying_ = {repeats.varying.begin(), repeats.varying.end()};
  findings_.insert(findings_.end(), repeats.findings.begin(), repeats.findings.end());
}

bool LaunchRun::can_take_from_previous() const {
  if (previous_ == nullptr || crashed_) return false;
  const Evidence& earlier = previous_->evidence_;
  const auto written = [](const TensorRoles::value_type& entry) { return entry.second.written; };
  return same_tensors(earlier.inputs, evidence_.inputs) && same_values(earlier.launch, evidence_.launch) &&
         same_reference(earlier.launch.reference, evidence_.launch.reference) &&
         std::ranges::equal(earlier.roles, evidence_.roles, {}, written, written);
}

void LaunchRun::compute_reference() {
  observer_.progress({"computing the reference"});
  if (peer_) {
    evidence_.expected = peer_->compute(evidence_.inputs, evidence_.roles);
  } else if (can_take_from_previous() && previous_->evidence_.expected) {
    evidence_.expected = std::exchange(previous_->evidence_.expected, std::nullopt);
  } else {
    evidence_.expected = user_reference_->compute(evidence_.inputs, evidence_.roles);
  }
}

Effort LaunchRun::effort(double share) const {
  if (request_.full || !request_.save.empty()) return {.seconds_for_one_program = kFullProgramSeconds};
  const bool atomics = std::ranges::any_of(evidence_.roles, [](const auto& entry) { return entry.second.atomic; });
  return {.seconds = sample_seconds() * share * (atomics ? kAtomicsPatience : 1),
          .seconds_for_one_program = kProgramSeconds * share};
}

std::unique_ptr<Interpretation> LaunchRun::interpret(Precision precision, const Effort& effort) const {
  return std::make_unique<Interpretation>(*evidence_.kernel, source_abi(report_), evidence_.launch, evidence_.inputs,
                                          precision, effort, observer_);
}

/// Repeats `first` at the other precision: all of its programs if `wholly`, else enough to measure rounding.
std::unique_ptr<Interpretation> LaunchRun::interpret_again(const Interpretation& first, Precision precision,
                                                           bool wholly) const {
  if (first.engine().stopped()) return nullptr;
  Effort again = effort(kMeasuring);
  again.one_thread = first.has_one_thread();
  again.most_programs = first.engine().programs_run();
  if (wholly) {
    again.seconds.reset();
  } else if (!again.seconds) {
    again.seconds = sample_seconds();
  }
  return interpret(precision, again);
}

void LaunchRun::interpret_alone() {
  evidence_.declared = interpret(Precision::Declared, effort());
  evidence_.wide = interpret_again(*evidence_.declared, Precision::Float64, !has_reference());
}

void LaunchRun::interpret_beside_gpu() {
  if (evidence_.kernel == nullptr) return;
  try {
    if (can_take_from_previous() && previous_->evidence_.wide && has_same_source(previous_->side_)) {
      // The interpretations name their places by the kernel that they ran.
      evidence_.kernel = previous_->evidence_.kernel;
      evidence_.wide = std::move(previous_->evidence_.wide);
      evidence_.declared = std::move(previous_->evidence_.declared);
    } else {
      evidence_.wide = interpret(Precision::Float64, effort(has_reference() && !crashed_ ? kMeasuring : 1));
      if (!crashed_) evidence_.declared = interpret_again(*evidence_.wide, Precision::Declared, false);
    }
  } catch (const InputError& error) {
    findings_.push_back(error.diagnostic());
    findings_.back().severity = Severity::Warning;
    findings_.back().message.insert(0, "the interpreter's checks were skipped: ");
  }
}

/// Interprets until it has seen each element that looks wrong, and if near ties could explain those, where they lie.
void LaunchRun::look_closer() {
  if (!evidence_.declared || !evidence_.wide || suspects_of(assessment_).empty()) return;
  if (has_stopped_interpretation(evidence_)) return;
  const std::optional<double> seconds = effort(kSearchPatience).seconds;
  const auto start = interpreter::Clock::now();
  Effort more{
      .most_programs = std::min(evidence_.declared->engine().programs_run(), evidence_.wide->engine().programs_run()),
      .seconds_for_one_program = effort().seconds_for_one_program,
      .one_thread = evidence_.wide->has_one_thread()};
  const auto nudged = [&](int nudge) {
    more.nudge = nudge;
    return interpret(Precision::Float64, more);
  };
  if (look_for_near_ties(evidence_, nudged)) assessment_ = assess(evidence_);
  const auto is_covered = [&](const Suspect& suspect) { return evidence_.covers(*suspect.tensor, suspect.index); };
  const auto can_go_on = [&] {
    return more.most_programs < result_.coverage.programs && !has_stopped_interpretation(evidence_) &&
           (!seconds || interpreter::Clock::now() - start < std::chrono::duration<double>(*seconds));
  };
  while (!std::ranges::all_of(suspects_of(assessment_), is_covered) && can_go_on()) {
    do {
      more.most_programs += more.most_programs / 2 + 1;
      for (Interpretation* run : evidence_.interpretations()) run->extend(evidence_.inputs, more, observer_);
    } while (!std::ranges::all_of(suspects_of(assessment_), is_covered) && can_go_on());
    assessment_ = assess(evidence_);
  }
}

void LaunchRun::take_interpreter_findings() {
  const Interpretation* run = device_ ? evidence_.wide.get() : evidence_.declared.get();
  if (run == nullptr) return;
  report_.timings.push_back({"interpret", 1e3 * run->seconds()});
  std::vector<Diagnostic> found = findings_of(*run, evidence_);
  for (Diagnostic& finding : found) {
    if (device_ && is_about_ending(finding)) finding.severity = Severity::Warning;
  }
  // The interpreter names the access itself, where a guard zone shows only that there was one.
  if (std::ranges::count(found, "out-of-bounds", &Diagnostic::code) > 0) {
    std::erase_if(findings_, [](const Diagnostic& old) { return old.code == "out-of-bounds"; });
  }
  findings_.insert(findings_.begin(), found.begin(), found.end());
}

std::optional<interpreter::Writer> LaunchRun::find_writer(const Tensor& tensor, int64_t index,
                                                          const JobObserver& observer) {
  Interpretation* run = evidence_.declared.get();
  if (run == nullptr) return std::nullopt;
  while (!run->engine().writer_of(tensor, index) && !run->complete() && !run->engine().stopped()) {
    run->extend(evidence_.inputs, {.most_programs = run->engine().programs_run() * 3 / 2 + 1}, observer);
  }
  return run->engine().writer_of(tensor, index);
}

/// For a GPU run that was compared whole, while the interpreter may have seen only a part.
std::string LaunchRun::describe_access_checks() const {
  if (!evidence_.gpu || !evidence_.wide || evidence_.wide->complete()) return {};
  return fmt::format("; accesses were checked on {} of {} programs, which cannot rule out a race",
                     evidence_.wide->engine().programs_run(), result_.coverage.programs);
}

/// Also settles the coverage, and the kind of reference.
std::string LaunchRun::describe_check() {
  if (!has_reference() && !evidence_.wide) {
    result_.reference = ReferenceKind::None;
    return evidence_.gpu ? "nothing was compared: add a [reference] to the launch file" : "the kernel did not finish";
  }
  const Interpretation* sample = evidence_.limiting();
  Coverage& coverage = result_.coverage;
  coverage.checked = sample != nullptr ? sample->engine().programs_run() : coverage.programs;
  if (sample != nullptr && sample->engine().stopped()) return "the interpreter did not finish a program";
  if (assessment_.outputs.empty()) return "nothing was compared: the kernel writes no tensor";

  std::string text = has_reference() ? "checked against " + (peer_ ? peer_->describe() : user_reference_->describe())
                                     : "checked only against its own source, interpreted in float64";
  if (!device_ && evidence_.programs_communicate && coverage.programs > 1) {
    text += ", with each program finishing before the next, which cannot rule out a faulty lock or queue";
  }
  if (sample == nullptr) return text + describe_access_checks();
  text += fmt::format(", on {} of {} programs", coverage.checked, coverage.programs);
  if (!assessment_.undetermined.empty()) {
    text += fmt::format(", which say nothing about '{}'", join(assessment_.undetermined, "', '"));
  } else {
    text += evidence_.gpu ? ", which cannot rule out a race" : ", which cannot rule out a race or unwritten elements";
  }
  return text + " (--full checks all)";
}

void LaunchRun::conclude(std::string summary) {
  // A hint that was shown to matter needs no warning that it might.
  std::erase_if(findings_, [&](const Diagnostic& warning) {
    return warning.code == "false-hint" && std::ranges::any_of(assessment_.findings, [&](const Diagnostic& found) {
             return found.code == warning.code && found.position == warning.position;
           });
  });
  findings_.insert(findings_.end(), assessment_.findings.begin(), assessment_.findings.end());
  for (Diagnostic& finding : findings_) {
    if (finding.code != "race" || !is_guessed(evidence_.launch)) continue;
    finding.message += ". The cause may be the guessed grid or strides, so check them first";
  }
  const bool failed = std::ranges::count(findings_, Severity::Error, &Diagnostic::severity) > 0;
  const bool compared = std::ranges::any_of(assessment_.outputs, [&](const OutputResult& output) {
    return output.compared > 0 && (failed || evidence_.roles.at(output.name).written);
  });
  const bool only_source = !device_ && report_.model;
  const bool proved =
      compared && assessment_.undetermined.empty() && !only_source && (!peer_ || peer_->is_independent());
  result_.verdict = failed ? Verdict::Fail : proved ? Verdict::Pass : Verdict::Unchecked;
  if (!compared) result_.coverage.checked = 0;
  result_.outputs = assessment_.outputs;
  result_.summary = std::move(summary);
  if (only_source) {
    result_.summary.insert(0,
                           fmt::format("the code of {} was not run, as that needs a GPU; Tilescope's interpreter ran "
                                       "the source instead: ",
                                       report_.toolchain));
  }
  if (peer_ && !crashed_ && !peer_->is_independent()) result_.summary += ", which is this very build";
  if (!evidence_.launch.guesses.empty()) {
    result_.summary += is_guessed(evidence_.launch) ? "; the launch was guessed, and may not be one that you use"
                                                    : "; what the launch leaves out was guessed";
  }

  report_.diagnostics.insert(report_.diagnostics.end(), findings_.begin(), findings_.end());
  if (failed) report_.status = ExitStatus::CheckFailed;
  report_.run = std::move(result_);
}

}  // namespace tilescope::jobs
