#pragma once

#include <memory>
#include <vector>

#include "app/jobs/running/check.h"

namespace tilescope::jobs {

/// Runs the programs behind one element of an output again and again, each time on the launch's inputs.
class Replay {
 public:
  /// `tensors` is a copy of the inputs, and is so again between runs. Where programs share the element, as atomics do,
  /// as many are taken as fit in `seconds`.
  Replay(const Evidence& evidence, const Abi& abi, TensorSet& tensors, const Tensor& output, int64_t index,
         double seconds);

  const ir::Kernel& kernel() const { return *evidence_.kernel; }
  const Tensor& output() const { return output_; }
  int64_t index() const { return index_; }

  /// The result must be dropped before the next run.
  std::unique_ptr<interpreter::Interpreter> run(interpreter::Options options) const;
  /// Likewise with a changed copy of the kernel, which must outlive the result.
  std::unique_ptr<interpreter::Interpreter> run(const ir::Kernel& changed, interpreter::Options options) const;

 private:
  const Evidence& evidence_;
  const Abi& abi_;
  TensorSet& tensors_;
  const Tensor& output_;
  int64_t index_;
  std::vector<interpreter::ProgramId> programs_;
};

}  // namespace tilescope::jobs
