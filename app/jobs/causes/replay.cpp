#include "app/jobs/causes/replay.h"

#include <algorithm>
#include <cmath>

namespace tilescope::jobs {

Replay::Replay(const Evidence& evidence, const Abi& abi, TensorSet& tensors, const Tensor& output, int64_t index,
               double seconds)
    : evidence_(evidence), abi_(abi), tensors_(tensors), output_(output), index_(index) {
  const Interpretation& seen = *evidence.declared;
  const std::optional<interpreter::Writer> writer = seen.engine().writer_of(output, index);
  if (writer && !evidence.is_shared(output)) {
    programs_ = {writer->program};
    return;
  }
  const auto count = static_cast<double>(seen.engine().programs_run());
  const auto fitting = static_cast<int64_t>(std::ceil(count * std::min(1.0, seconds / seen.seconds())));
  for (int64_t i = 0; i < fitting; ++i) programs_.push_back(seen.engine().order()[i]);
}

std::unique_ptr<interpreter::Interpreter> Replay::run(interpreter::Options options) const {
  return run(kernel(), std::move(options));
}

std::unique_ptr<interpreter::Interpreter> Replay::run(const ir::Kernel& changed, interpreter::Options options) const {
  options.undoes_writes = true;
  // These programs are known to end.
  options.program_time_limit = std::chrono::hours(1);
  auto engine = std::make_unique<interpreter::Interpreter>(changed, abi_, evidence_.launch.grid, tensors_, options);
  for (const interpreter::ProgramId& program : programs_) engine->run_program(program);
  return engine;
}

}  // namespace tilescope::jobs
