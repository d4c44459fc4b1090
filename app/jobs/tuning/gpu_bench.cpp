#include <algorithm>
#include <list>
#include <set>
#include <utility>

#include "app/jobs/running/peer.h"
#include "app/jobs/running/repeats.h"
#include "app/jobs/tuning/bench.h"
#include "core/first_error.h"
#include "core/tuning/options.h"
#include "profiler/statistics.h"
#include "profiler/timing.h"

namespace tilescope::jobs {
namespace {

/// For an interpretation that only checks accesses and measures rounding, and for one that is the only reference.
constexpr double kMeasuringSeconds = 0.25;
constexpr double kCheckingSeconds = 2;

constexpr int kFirstLaps = 3;
/// A candidate whose quickest first lap is this many times the best so far is timed no further.
constexpr double kHopeless = 1.25;
/// The others get about this much more, in which each lap's flush of L2 counts too.
constexpr double kBriefUs = 10'000;
constexpr double kFlushUs = 100;
constexpr double kMostBriefLaps = 40;

struct Gpu {
  Gpu(const profiler::DeviceInfo& device, const TensorSet& inputs) : context(device), memory(context, inputs) {}

  profiler::GpuContext context;
  profiler::GpuTensors memory;
};

class GpuBench : public Bench {
 public:
  GpuBench(SavedBuild anchor, profiler::DeviceInfo device, const TrialCall& call)
      : problem_(std::move(anchor), call.request), device_(std::move(device)) {
    require_room_on(device_, evidence_.inputs);
    if (evidence_.kernel == nullptr) {
      const profiler::GpuContext::Scope scope(gpu().context);
      load(problem_.anchor(), call).observe_roles(evidence_.inputs, evidence_.roles);
    }
    const ReferenceSpec::Kind kind = evidence_.launch.reference.kind;
    if (kind == ReferenceSpec::Kind::Toolchain) ask_peer(call);
    const bool has_reference = kind != ReferenceSpec::Kind::Interpreter;
    problem_.compute_reference([&] {
      prepare_start();
      problem_.interpret(problem_.anchor(), has_reference ? kMeasuringSeconds : kCheckingSeconds, call.observer);
      if (has_reference) call.observer.progress({"computing the reference"});
    });
    has_reference ? check_anchor_source(call) : expect_anchor(call);
    if (problem_.has_user_reference()) learn_required_elements(call);
  }

  Problem& problem() override { return problem_; }

  void try_out(const SavedBuild& candidate, const TrialCall& call) override {
    const profiler::GpuContext::Scope scope(gpu().context);
    LoadedBuild loaded = load(candidate, call);
    if (passes_quickly(loaded, call)) {
      call.report.run = {.verdict = Verdict::Pass};
    } else {
      check(loaded, candidate, call, false);
    }
    if (call.report.run->verdict == Verdict::Pass) time_briefly(loaded, call);
  }

  void race(const std::vector<SavedBuild>& candidates, const TrialCall& call) override {
    const profiler::GpuContext::Scope scope(gpu().context);
    std::list<LoadedBuild> loaded;
    std::vector<profiler::TimedLaunch> launches;
    for (const SavedBuild& candidate : candidates)
      launches.push_back(timed(loaded.emplace_back(load(candidate, call))));
    gpu().memory.upload(start_);
    const auto announce = [&] { announce_kernels(call.request, call.observer, "timing", launches.size(), 1); };
    for (const std::vector<double>& times : profiler::time_launches(profiler::Rig(launches), announce)) {
      call.report.variants.emplace_back().run = {.time_us = profiler::median(times),
                                                 .timed_launches = static_cast<int>(times.size())};
    }
    call.observer.progress({"releasing the kernels"});
  }

  void confirm(const SavedBuild& candidate, const TrialCall& call) override {
    const profiler::GpuContext::Scope scope(gpu().context);
    LoadedBuild loaded = load(candidate, call);
    problem_.interpret(candidate, kMeasuringSeconds, call.observer);
    check(loaded, candidate, call, true);
  }

 private:
  Gpu& gpu() { return gpu_ ? *gpu_ : gpu_.emplace(device_, evidence_.inputs); }

  LoadedBuild load(const SavedBuild& build, const TrialCall& call) {
    if (!build.report.binary) throw InputError("report", "a build to try has no binary");
    return {gpu().memory, build.report, call.request, call.observer};
  }

  profiler::TimedLaunch timed(LoadedBuild& loaded) const {
    return {&loaded.launch(), &evidence_.inputs, storages_in_place(evidence_.inputs, evidence_.roles)};
  }

  void ask_peer(const TrialCall& call) {
    gpu_.reset();  // The peer makes a context of its own.
    const BuiltSide side{&problem_.anchor().report, evidence_.kernel, call.request.file};
    const PeerReference peer(side, call.request, device_, call.observer);
    evidence_.expected = peer.compute(evidence_.inputs, evidence_.roles);
    problem_.reference = peer.describe();
  }

  void prepare_start() {
    start_ = evidence_.inputs;
    results_ = TensorSet(tensors_of(evidence_.launch));
    for (const Tensor& tensor : start_.tensors()) {
      if (!evidence_.roles.at(tensor.name).blank) continue;
      start_.generate(
          tensor, [&](int64_t, std::span<uint64_t> bits) { std::ranges::fill(bits, profiler::first_poison(tensor)); });
    }
    gpu();
  }

  /// The rounding errors of a source that is wrong say nothing about those of the candidates that are right.
  void check_anchor_source(const TrialCall& call) {
    if (!evidence_.declared) return;
    const Assessment assessment = problem_.assess(call.observer);
    const Diagnostic* error = first_error(assessment.findings);
    if (error == nullptr) return;
    Diagnostic& warning = call.report.diagnostics.emplace_back(*error);
    warning.severity = Severity::Warning;
    warning.message.insert(0, "the tolerances come from dtypes and shapes alone, as the launch as written is wrong: ");
    problem_.forget_interpretations();
  }

  void expect_anchor(const TrialCall& call) {
    const profiler::GpuContext::Scope scope(gpu().context);
    LoadedBuild loaded = load(problem_.anchor(), call);
    Report own;
    check(loaded, problem_.anchor(), {call.request, call.observer, own}, true);
    problem_.expect_anchor(evidence_.gpu->tensors, own.diagnostics);
  }

  /// An output may be partial, but a candidate may not gain by leaving out more of it than the anchor does.
  void learn_required_elements(const TrialCall& call) {
    const auto is_partial = [](const Tensor& tensor) { return tensor.spec.partial; };
    if (std::ranges::none_of(evidence_.inputs.tensors(), is_partial)) return;
    const profiler::GpuContext::Scope scope(gpu().context);
    required_ = load(problem_.anchor(), call).run(evidence_.inputs, evidence_.roles).written;
    std::erase_if(required_, [&](const auto& entry) { return !is_partial(evidence_.inputs.at(entry.first)); });
  }

  /// Poison alone need not cross the bus. A guard zone that is left damaged only sends the candidate on to `check`.
  void reset_output(size_t storage) {
    const profiler::GpuTensors& memory = gpu().memory;
    const auto holds_data = [&](const Tensor& tensor) {
      return tensor.storage == storage && !evidence_.roles.at(tensor.name).blank;
    };
    if (memory.has_gaps(storage) || std::ranges::any_of(start_.tensors(), holds_data))
      return memory.upload(start_, storage);
    const Tensor& tensor = *std::ranges::find(start_.tensors(), storage, &Tensor::storage);
    memory.set_bytes(storage, static_cast<unsigned char>(profiler::first_poison(tensor)));
  }

  /// One launch on poisoned outputs, which moves only those. It may turn down what is right, as when the candidate
  /// before has damaged an input, so `check` has the last word on a failure.
  bool passes_quickly(LoadedBuild& loaded, const TrialCall& call) {
    if (!passed_) return false;
    const profiler::GpuTensors& memory = gpu().memory;
    std::set<size_t> outputs;
    for (const Tensor& tensor : start_.tensors()) {
      if (evidence_.is_output(tensor)) outputs.insert(tensor.storage);
    }
    if (std::exchange(needs_inputs_, false)) memory.upload(start_);
    for (const size_t storage : outputs) reset_output(storage);
    announce_kernels(call.request, call.observer, "running on the GPU");
    loaded.launch().enqueue();
    gpu().context.wait();
    call.observer.progress({"comparing"});
    for (const size_t storage : outputs) memory.download(results_, storage);
    return memory.find_stray_writes({}).empty() && std::ranges::all_of(passed_->compared, [&](const auto& entry) {
             const auto& [name, output] = entry;
             const Tensor& tensor = start_.at(name);
             const profiler::Elements actual{&results_, &tensor};
             return profiler::same_bits(actual, {&passed_results_, &tensor}) ||
                    profiler::compare(actual, output.expected, output.compared, output.tolerance).result.passed;
           });
  }

  /// From fresh inputs, with every check of the results. If `wholly`, also with repeated launches, and with what the
  /// interpreter found, which must then have run this very candidate.
  void check(LoadedBuild& loaded, const SavedBuild& candidate, const TrialCall& call, bool wholly) {
    needs_inputs_ = true;
    evidence_.gpu = loaded.run(evidence_.inputs, evidence_.roles);
    std::vector<Diagnostic> findings = wholly ? problem_.interpreter_findings() : std::vector<Diagnostic>();
    if (wholly || !gpu().memory.find_stray_writes({}).empty()) {
      const RepeatCheck repeats = check_repeats(loaded, evidence_, candidate.report, call.request);
      findings.insert(findings.end(), repeats.findings.begin(), repeats.findings.end());
    }
    for (const auto& [name, required] : required_) {
      profiler::Mask& compared = evidence_.gpu->written.at(name);
      std::ranges::transform(compared, required, compared.begin(), std::bit_or<>());
    }
    Assessment assessment = problem_.assess(call.observer);
    conclude_trial(assessment, std::move(findings), call.report);
    if (wholly || call.report.run->verdict != Verdict::Pass) return;
    passed_ = std::move(assessment);
    passed_results_ = std::move(evidence_.gpu->tensors);
    evidence_.gpu.reset();
  }

  void time_briefly(LoadedBuild& loaded, const TrialCall& call) const {
    const profiler::TimedLaunch launch = timed(loaded);
    const profiler::Rig rig({&launch, 1});
    profiler::Stopwatch stopwatch(rig);
    std::vector<double> times;
    const auto add_laps = [&](int count, size_t deadlines) {
      announce_kernels(call.request, call.observer, "timing", deadlines, 1);
      const std::vector<std::vector<profiler::Lap>> laps = stopwatch.measure(count);
      for (const profiler::Lap& lap : laps.front()) times.push_back(lap.microseconds);
    };
    add_laps(kFirstLaps, kFirstLaps);
    const double quickest = std::ranges::min(times);
    const std::optional<double> best = call.request.trial->best_us;
    const int more = static_cast<int>(std::min(kBriefUs / (quickest + kFlushUs), kMostBriefLaps));
    if (more > 0 && (!best || quickest < kHopeless * *best)) add_laps(more, 1);
    call.observer.progress({"releasing the kernel"});
    call.report.run->time_us = profiler::median(times);
    call.report.run->timed_launches = static_cast<int>(times.size());
  }

  Problem problem_;
  Evidence& evidence_ = problem_.evidence();
  profiler::DeviceInfo device_;
  std::optional<Gpu> gpu_;
  TensorSet start_;    ///< The inputs, with poison in the blank outputs.
  TensorSet results_;  ///< Takes memory only for the outputs.
  bool needs_inputs_ = true;
  std::map<std::string, profiler::Mask> required_;
  /// Of the last candidate that passed `check`: what it was held to, and what it gave.
  std::optional<Assessment> passed_;
  TensorSet passed_results_;
};

}  // namespace

std::unique_ptr<Bench> make_gpu_bench(SavedBuild anchor, const profiler::DeviceInfo& device, const TrialCall& call) {
  return std::make_unique<GpuBench>(std::move(anchor), device, call);
}

}  // namespace tilescope::jobs
