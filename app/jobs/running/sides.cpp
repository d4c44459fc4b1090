#include "app/jobs/running/sides.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "app/jobs/running/launch_run.h"
#include "core/first_error.h"
#include "profiler/statistics.h"
#include "profiler/timing.h"

namespace tilescope::jobs {
namespace {

using profiler::Mask;

std::string problem_of(const Report& report) {
  const Diagnostic* found = first_error(report.diagnostics);
  return found == nullptr ? "it was not built" : found->message;
}

/// What a comparison needs of one tensor after a run.
struct TensorFacts {
  bool is_output = false;
  bool blank = false;
  bool varies = false;
  Tolerance tolerance;
  Mask known;  ///< The elements whose values are final.
};
using Facts = std::map<std::string, TensorFacts>;

Mask known_elements(const Evidence& evidence, const Tensor& tensor) {
  if (evidence.gpu || evidence.declared->complete()) return {};
  return evidence.determines(*evidence.declared, tensor) ? evidence.declared->written(tensor)
                                                         : Mask(tensor.element_count(), 0);
}

Facts facts_of(const LaunchRun& run, const RunResult& result) {
  const Evidence& evidence = run.evidence();
  Facts facts;
  for (const Tensor& tensor : evidence.inputs.tensors()) {
    TensorFacts& fact = facts[tensor.name];
    fact.varies = run.varying_outputs().contains(tensor.name);
    fact.blank = evidence.roles.at(tensor.name).blank && !tensor.spec.partial;
    // An input that a side has damaged is a difference too.
    fact.is_output =
        evidence.is_output(tensor) || !profiler::same_bits({&evidence.inputs, &tensor}, {&evidence.results(), &tensor});
    if (!fact.is_output) continue;
    const auto checked = std::ranges::find(result.outputs, tensor.name, &OutputResult::name);
    const bool has_tolerance = checked != result.outputs.end() && checked->compared > 0;
    fact.tolerance = has_tolerance ? checked->tolerance : tolerance_around(evidence, tensor);
    fact.known = known_elements(evidence, tensor);
  }
  return facts;
}

/// Each side may be off by its own tolerance. One that does not write the tensor has none, and borrows the other's.
Tolerance between(const TensorFacts& first, const TensorFacts& second) {
  const Tolerance& a = first.is_output ? first.tolerance : second.tolerance;
  const Tolerance& b = second.is_output ? second.tolerance : first.tolerance;
  return {a.rtol + b.rtol, a.atol + b.atol};
}

Mask known_to_both(Mask first, const Mask& second) {
  if (first.empty()) return second;
  if (!second.empty()) std::ranges::transform(first, second, first.begin(), std::bit_and<>());
  return first;
}

class SidesRun {
 public:
  SidesRun(std::span<const BuiltSide> sides, const JobRequest& request, const JobObserver& observer)
      : sides_(sides), request_(request), observer_(observer), device_(choose_device(request.device)) {
    request_.save.clear();
    comparison_.device = device_ ? fmt::format("cuda:{}", device_->index) : "cpu";
    comparison_.device_name = device_ ? device_->name : "interpreter";
    comparison_.sides.resize(sides.size());
  }

  RunComparison run() {
    if (!device_) refuse_machine_code();
    for (size_t index = 0; index < sides_.size(); ++index) {
      if (sides_[index].report->status != ExitStatus::Success) {
        comparison_.sides[index].problem = problem_of(*sides_[index].report);
      } else if (comparison_.interrupted_by) {
        comparison_.sides[index].problem =
            fmt::format("it was not run, as {} had crashed the GPU", label_of(*comparison_.interrupted_by));
      } else {
        try_side(index);
      }
    }
    previous_.reset();
    if (device_ && !comparison_.interrupted_by) time_sides();
    return std::move(comparison_);
  }

 private:
  struct Finished {
    size_t side;
    size_t inputs;  ///< Its place in `inputs_`.
    std::vector<size_t> in_place;
  };

  std::string label_of(size_t index) const {
    const std::string& label = sides_[index].report->label;
    return label.empty() ? fmt::format("side {}", index + 1) : label;
  }

  void refuse_machine_code() const {
    for (size_t index = 0; index < sides_.size(); ++index) {
      const BuiltSide& side = sides_[index];
      if (side.report->status != ExitStatus::Success || (side.kernel != nullptr && !side.report->model)) continue;
      throw MachineError("no-gpu", fmt::format("the code of {} runs only on a GPU; use a machine with one, through "
                                               "--runner or reports saved with `tilescope compile --json`",
                                               label_of(index)));
    }
  }

  void try_side(size_t index) {
    const BuiltSide& side = sides_[index];
    const JobObserver& observer = observers_.emplace_back(JobObserver{.progress = [this, index](Progress progress) {
      progress.phase.insert(0, label_of(index) + ": ");
      observer_.progress(progress);
    }});
    try {
      prepare_to_run(side, device_);
      auto run = std::make_unique<LaunchRun>(side, request_, device_, observer);
      run->run_as_side(previous_.get());
      previous_ = std::move(run);
      if (previous_->crashed()) {
        comparison_.sides[index].problem = problem_of(*side.report);
      } else {
        record(index, *previous_);
      }
    } catch (const Failure& failure) {
      side.report->fail(failure);
      comparison_.sides[index].problem = failure.what();
    }
    if (std::ranges::count(side.report->diagnostics, "gpu-fault", &Diagnostic::code) > 0) {
      comparison_.interrupted_by = index;
    }
  }

  void record(size_t index, const LaunchRun& run) {
    const Evidence& evidence = run.evidence();
    const auto is_same = [&](const TensorSet& inputs) { return same_tensors(inputs, evidence.inputs); };
    const size_t inputs = std::ranges::find_if(inputs_, is_same) - inputs_.begin();
    if (inputs == inputs_.size()) inputs_.push_back(evidence.inputs);
    finished_.push_back({index, inputs, storages_in_place(evidence.inputs, evidence.roles)});

    Facts facts = facts_of(run, *sides_[index].report->run);
    if (finished_.size() == 1) {
      comparison_.baseline = index;
      baseline_results_ = evidence.results();
      baseline_facts_ = std::move(facts);
      return;
    }
    SideDifference& difference = comparison_.sides[index];
    difference.problem = why_not_comparable(run, facts);
    if (difference.problem.empty()) difference.outputs = compare_outputs(evidence.results(), facts);
    if (difference.problem.empty() && difference.outputs.empty()) difference.problem = "neither side writes a tensor";
  }

  std::string why_not_comparable(const LaunchRun& run, const Facts& facts) const {
    const TensorSet& ours = run.evidence().inputs;
    const TensorSet& theirs = inputs_.front();
    const std::string baseline = label_of(comparison_.baseline);
    for (const Tensor& tensor : theirs.tensors()) {
      if (ours.find(tensor.name) != nullptr) continue;
      return fmt::format("it has no tensor '{}', as {} has; give both the same tensors", tensor.name, baseline);
    }
    for (const Tensor& tensor : ours.tensors()) {
      const Tensor* other = theirs.find(tensor.name);
      if (other == nullptr)
        return fmt::format("{} has no tensor '{}'; give both the same tensors", baseline, tensor.name);
      if (other->spec.dtype != tensor.spec.dtype || other->spec.shape != tensor.spec.shape) {
        return fmt::format("its '{}' is {}, and that of {} is {}", tensor.name,
                           describe_array(tensor.spec.dtype, tensor.spec.shape), baseline,
                           describe_array(other->spec.dtype, other->spec.shape));
      }
      const bool is_overwritten = facts.at(tensor.name).blank || baseline_facts_.at(tensor.name).blank;
      if (!is_overwritten && !profiler::same_bits({&ours, &tensor}, {&theirs, other})) {
        return fmt::format("its '{}' starts with other values than that of {}; give both the same `init` or `file`",
                           tensor.name, baseline);
      }
    }
    if (!device_ && same_tensors(ours, theirs) && run.has_same_source(sides_[comparison_.baseline])) {
      return fmt::format("it has the same tile IR as {}, which is all that the CPU runs; use a GPU", baseline);
    }
    return {};
  }

  std::vector<OutputDifference> compare_outputs(const TensorSet& results, const Facts& facts) const {
    std::vector<OutputDifference> outputs;
    for (const Tensor& tensor : baseline_results_.tensors()) {
      const TensorFacts& theirs = baseline_facts_.at(tensor.name);
      const TensorFacts& ours = facts.at(tensor.name);
      if (!theirs.is_output && !ours.is_output) continue;
      outputs.push_back(profiler::difference({&baseline_results_, &tensor}, {&results, &results.at(tensor.name)},
                                             known_to_both(theirs.known, ours.known), between(theirs, ours)));
      outputs.back().repeatable = !theirs.varies && !ours.varies;
    }
    return outputs;
  }

  /// Sides with the same tensors share their memory, since even its place on the GPU changes the time.
  std::vector<std::vector<double>> measure() const {
    const profiler::GpuContext context(*device_);
    std::deque<profiler::GpuTensors> memories;
    for (const TensorSet& inputs : inputs_) memories.emplace_back(context, inputs).upload(inputs);
    std::deque<LoadedBuild> builds;
    std::vector<profiler::TimedLaunch> launches;
    for (const Finished& finished : finished_) {
      builds.emplace_back(memories[finished.inputs], *sides_[finished.side].report, request_, observer_);
      launches.push_back({&builds.back().launch(), &inputs_[finished.inputs], finished.in_place});
    }
    auto times = profiler::time_launches(profiler::Rig(launches),
                                         [&] { announce_kernels(request_, observer_, "timing", launches.size(), 1); });
    observer_.progress({"releasing the GPU"});
    return times;
  }

  void time_sides() {
    const auto report_of = [&](const Finished& finished) -> Report& { return *sides_[finished.side].report; };
    std::erase_if(finished_, [&](const Finished& finished) { return report_of(finished).run->coverage.programs == 0; });
    if (finished_.empty()) return;
    observer_.progress({"loading the kernels"});
    std::vector<std::vector<double>> times;
    try {
      times = measure();
    } catch (const profiler::KernelFault& fault) {
      throw profiler::KernelFault(fmt::format("while the builds were timed in turns, {}", fault.what()));
    } catch (const MachineError& error) {
      for (const Finished& finished : finished_) {
        report_of(finished).diagnostics.push_back(
            {Severity::Warning, "not-timed", fmt::format("the kernel was not timed: {}", error.what())});
      }
      return;
    }
    for (size_t i = 0; i < finished_.size(); ++i) {
      RunResult& result = *report_of(finished_[i]).run;
      result.time_us = profiler::median(times[i]);
      result.timed_launches = static_cast<int>(times[i].size());
      if (i == 0 || finished_.front().side != comparison_.baseline) continue;
      comparison_.sides[finished_[i].side].time = profiler::compare_times(times.front(), times[i]);
    }
  }

  std::span<const BuiltSide> sides_;
  JobRequest request_;
  const JobObserver& observer_;
  std::optional<profiler::DeviceInfo> device_;
  std::deque<JobObserver> observers_;
  std::unique_ptr<LaunchRun> previous_;

  std::vector<TensorSet> inputs_;  ///< Each distinct set, the baseline's first.
  std::vector<Finished> finished_;
  TensorSet baseline_results_;
  Facts baseline_facts_;
  RunComparison comparison_;
};

}  // namespace

std::optional<int> gpu_sm_of(const JobRequest& request) {
  const std::optional<profiler::DeviceInfo> device = choose_device(request.device);
  return device ? std::optional(device->sm) : std::nullopt;
}

RunComparison run_sides(std::span<const BuiltSide> sides, const JobRequest& request, const JobObserver& observer) {
  return SidesRun(sides, request, observer).run();
}

}  // namespace tilescope::jobs
