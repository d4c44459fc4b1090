#include "app/jobs/run_interpreter.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/parallel.h"

namespace tilescope::jobs {

using interpreter::Clock;
using interpreter::Precision;

Interpretation::Interpretation(const ir::Kernel& kernel, const Abi& abi, const Launch& launch, TensorSet inputs,
                               Precision precision, const Effort& effort, const JobObserver& observer)
    : tensors_(std::move(inputs)),
      precision_(precision),
      engine_(kernel, abi, launch.grid, tensors_,
              {.precision = precision,
               .program_time_limit = std::chrono::duration<double>(effort.seconds_for_one_program),
               .find_races = effort.find_races}) {
  constexpr int64_t kFewestPrograms = 2;
  constexpr auto kProgressInterval = std::chrono::milliseconds(500);
  const int64_t total = std::min(effort.most_programs, engine_.order().size());
  const Clock::time_point deadline =
      effort.seconds ? Clock::now() + std::chrono::milliseconds(static_cast<int64_t>(*effort.seconds * 1e3))
                     : Clock::time_point::max();
  const std::string_view name = precision == Precision::Float64 ? "float64" : "the declared precision";
  observer.progress({fmt::format("interpreting in {}", name)});
  while (engine_.programs_run() < total && !engine_.stopped()) {
    if (engine_.programs_run() >= kFewestPrograms && Clock::now() >= deadline) break;
    engine_.run(std::min(deadline, Clock::now() + kProgressInterval), total);
    if (effort.seconds || engine_.programs_run() == total) continue;
    observer.progress({fmt::format("interpreting in {}: {} of {} programs", name, engine_.programs_run(), total)});
  }
}

profiler::Elements Interpretation::elements(const Tensor& tensor) const {
  profiler::Elements elements{&tensors_, &tensor};
  if (precision_ == Precision::Float64) {
    elements.unrounded = [this, &tensor](int64_t first, std::span<double> values) {
      engine_.read_values(tensor, first, values);
    };
  }
  return elements;
}

profiler::Mask Interpretation::written(const Tensor& tensor) const {
  profiler::Mask mask(tensor.element_count());
  for_each_piece(tensor.element_count(), 16 * kPieceElements, [&](int64_t first, int64_t size) {
    engine_.read_written(tensor, first, std::span(mask).subspan(first, size));
  });
  return mask;
}

}  // namespace tilescope::jobs
