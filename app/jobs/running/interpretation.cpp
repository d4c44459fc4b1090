#include "app/jobs/running/interpretation.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/parallel.h"

namespace tilescope::jobs {

using interpreter::Clock;
using interpreter::Precision;

namespace {

/// A Python reference gets 0.999 where the kernel gets the nearest f32, and `1 - beta` shows that. It is rounding.
std::map<size_t, double> arguments_as_written(const Abi& abi, const Launch& launch) {
  std::map<size_t, double> exact;
  for (size_t i = 0; i < abi.size() && launch.reference.kind == ReferenceSpec::Kind::Python; ++i) {
    const auto named = std::ranges::find(launch.args, abi[i].name, &NamedValue::name);
    if (named == launch.args.end() || abi[i].pointer || abi[i].dtype != DType::F32) continue;
    if (const double* value = std::get_if<double>(&named->value.data)) exact[i] = *value;
  }
  return exact;
}

}  // namespace

Interpretation::Interpretation(const ir::Kernel& kernel, Abi abi, const Launch& launch, const TensorSet& inputs,
                               Precision precision, const Effort& effort, const JobObserver& observer)
    : kernel_(kernel),
      abi_(std::move(abi)),
      grid_(launch.grid),
      options_{.precision = precision,
               .program_time_limit = std::chrono::duration<double>(effort.seconds_for_one_program),
               .threads = effort.one_thread ? 1 : static_cast<int>(usable_cores()),
               .nudge = effort.nudge} {
  if (precision == Precision::Float64) options_.exact_arguments = arguments_as_written(abi_, launch);
  start(inputs);
  extend(inputs, effort, observer);
}

void Interpretation::start(const TensorSet& inputs) {
  engine_.reset();
  tensors_ = inputs;
  const Clock::time_point before = Clock::now();
  engine_.emplace(kernel_, abi_, grid_, tensors_, options_);
  spent_ = Clock::now() - before;
}

void Interpretation::extend(const TensorSet& inputs, const Effort& effort, const JobObserver& observer) {
  constexpr int64_t kFewestPrograms = 2;
  constexpr auto kProgressInterval = std::chrono::milliseconds(500);
  const int64_t total = std::min(effort.most_programs, engine_->order().size());
  const Clock::time_point deadline =
      effort.seconds ? Clock::now() + std::chrono::milliseconds(static_cast<int64_t>(*effort.seconds * 1e3))
                     : Clock::time_point::max();
  const std::string phase = options_.nudge != 0                        ? "looking for near ties"
                            : options_.precision == Precision::Float64 ? "interpreting in float64"
                                                                       : "interpreting in the declared precision";
  observer.progress({phase});
  while (engine_->programs_run() < total && !engine_->stopped()) {
    const Clock::time_point before = Clock::now();
    if (engine_->programs_run() >= kFewestPrograms && before >= deadline) break;
    engine_->run(std::min(deadline, before + kProgressInterval),
                 before >= deadline ? std::min(kFewestPrograms, total) : total);
    spent_ += Clock::now() - before;
    if (engine_->needs_one_thread()) {
      // With the time gone, the race that has been glimpsed must still be found.
      Effort again = effort;
      again.most_programs = engine_->programs_run();
      again.seconds.reset();
      options_.threads = 1;
      start(inputs);
      extend(inputs, again, observer);
    }
    if (engine_->programs_run() == total || Clock::now() >= deadline) continue;
    observer.progress({.phase = fmt::format("{}: {} of {} programs", phase, engine_->programs_run(), total),
                       .fraction = static_cast<double>(engine_->programs_run()) / static_cast<double>(total)});
  }
}

profiler::Elements Interpretation::elements(const Tensor& tensor) const {
  profiler::Elements elements{&tensors_, &tensor};
  if (options_.precision == Precision::Float64) {
    elements.unrounded = [this, &tensor](int64_t first, std::span<double> values) {
      engine_->read_values(tensor, first, values);
    };
  }
  return elements;
}

profiler::Mask Interpretation::written(const Tensor& tensor) const {
  profiler::Mask mask(tensor.element_count());
  for_each_piece(tensor.element_count(), 16 * kPieceElements, [&](int64_t first, int64_t size) {
    engine_->read_written(tensor, first, std::span(mask).subspan(first, size));
  });
  return mask;
}

}  // namespace tilescope::jobs
