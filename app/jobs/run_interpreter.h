#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "compiler/interpreter/interpreter.h"
#include "core/job.h"
#include "profiler/compare.h"

namespace tilescope::jobs {

/// How much of a launch to interpret.
struct Effort {
  std::optional<double> seconds;  ///< No program starts after this long. Without it, all run.
  int64_t most_programs = INT64_MAX;
  double seconds_for_one_program = 0;
  bool find_races = true;
};

/// The interpreter at one precision, run on its own copy of the inputs.
class Interpretation {
 public:
  /// Runs at once. Whatever the effort's time, the first two programs of the sample run: the grid's first and last.
  Interpretation(const ir::Kernel& kernel, const Abi& abi, const Launch& launch, TensorSet inputs,
                 interpreter::Precision precision, const Effort& effort, const JobObserver& observer);

  const interpreter::Interpreter& engine() const { return engine_; }
  const TensorSet& tensors() const { return tensors_; }
  bool complete() const { return engine_.finished() && !engine_.stopped(); }

  /// At float64, the values are unrounded.
  profiler::Elements elements(const Tensor& tensor) const;
  profiler::Mask written(const Tensor& tensor) const;

 private:
  TensorSet tensors_;
  interpreter::Precision precision_;
  interpreter::Interpreter engine_;
};

}  // namespace tilescope::jobs
