#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "compiler/interpreter/interpreter.h"
#include "core/job.h"
#include "profiler/compare.h"

namespace tilescope::jobs {

/// How much of a launch to interpret, and how.
struct Effort {
  std::optional<double> seconds;  ///< No program starts after this long. Without it, all run.
  int64_t most_programs = INT64_MAX;
  double seconds_for_one_program = 0;
  bool one_thread = false;  ///< Saves finding out again that its programs race.
  int nudge = 0;            ///< As in interpreter::Options.
};

/// The interpreter at one precision, run on its own copy of the inputs.
class Interpretation {
 public:
  /// Runs at once. Whatever the effort's time, the first two programs of the sample run: the grid's first and last.
  Interpretation(const ir::Kernel& kernel, Abi abi, const Launch& launch, const TensorSet& inputs,
                 interpreter::Precision precision, const Effort& effort, const JobObserver& observer);

  /// Goes on with the sample, for the effort's `seconds` and up to its `most_programs`. `inputs` are as before.
  void extend(const TensorSet& inputs, const Effort& effort, const JobObserver& observer);

  const interpreter::Interpreter& engine() const { return *engine_; }
  const TensorSet& tensors() const { return tensors_; }
  bool complete() const { return engine_->finished() && !engine_->stopped(); }
  bool has_one_thread() const { return options_.threads == 1; }
  /// Spent on its programs so far.
  double seconds() const { return spent_.count(); }

  /// At float64, the values are unrounded.
  profiler::Elements elements(const Tensor& tensor) const;
  profiler::Mask written(const Tensor& tensor) const;

 private:
  void start(const TensorSet& inputs);

  const ir::Kernel& kernel_;
  Abi abi_;
  interpreter::Grid grid_;
  interpreter::Options options_;
  TensorSet tensors_;
  std::optional<interpreter::Interpreter> engine_;
  std::chrono::duration<double> spent_{};
};

}  // namespace tilescope::jobs
