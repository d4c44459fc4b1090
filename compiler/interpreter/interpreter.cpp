#include "compiler/interpreter/interpreter.h"

#include "compiler/interpreter/executor.h"
#include "compiler/interpreter/parameter_use.h"

namespace tilescope::interpreter {
namespace {

/// A program can learn of another only through an atomic or a volatile load, and wait for it only in a while.
bool may_wait_for_other_programs(const ir::Kernel& kernel) {
  bool waits = false;
  ir::walk(kernel.body, [&](const ir::Op& loop) {
    if (loop.opcode != ir::Opcode::While) return;
    for (const ir::Block& region : loop.regions) {
      ir::walk(region, [&](const ir::Op& op) {
        waits |= op.opcode == ir::Opcode::Atomic || op.opcode == ir::Opcode::AtomicCas || op.has(ir::Attr::Volatile);
      });
    }
  });
  return waits;
}

std::vector<Word> bind_arguments(const ir::Kernel& kernel, const Abi& abi, const TensorSet& tensors,
                                 const Memory& memory) {
  check(abi.size() == kernel.body.arguments.size(), "the Abi does not match the kernel");
  std::vector<Word> words;
  for (const AbiParameter& parameter : abi) {
    const uint64_t bits = parameter.bits & (UINT64_MAX >> (64 - 8 * byte_size(parameter.dtype)));
    words.push_back(parameter.pointer ? memory.address_of(tensors.at(parameter.tensor))
                                      : codec_of(parameter.dtype).decode(bits));
  }
  return words;
}

std::vector<const Tensor*> written_tensors(const ir::Kernel& kernel, const Abi& abi, const TensorSet& tensors) {
  const std::vector<ParameterUse> uses = parameter_uses(kernel);
  std::vector<const Tensor*> written;
  for (size_t i = 0; i < abi.size(); ++i) {
    if (uses[i].written) written.push_back(&tensors.at(abi[i].tensor));
  }
  return written;
}

}  // namespace

struct Interpreter::State {
  State(const ir::Kernel& kernel, const Abi& abi, const Grid& grid, TensorSet& tensors, const Options& options)
      : order(grid, may_wait_for_other_programs(kernel) ? ProgramOrder::Kind::Launch : ProgramOrder::Kind::Spread),
        memory(tensors, abi, options.precision),
        findings(kernel),
        executor(kernel, bind_arguments(kernel, abi, tensors, memory), grid, options, memory, findings) {
    if (!options.find_races || order.size() < 2) return;
    memory.find_races(written_tensors(kernel, abi, tensors), !find_signals(kernel).empty());
  }

  ProgramOrder order;
  Memory memory;
  Findings findings;
  Executor executor;
  int64_t programs_run = 0;
  bool stopped = false;
};

Interpreter::Interpreter(const ir::Kernel& kernel, const Abi& abi, const Grid& grid, TensorSet& tensors,
                         const Options& options)
    : state_(std::make_unique<State>(kernel, abi, grid, tensors, options)) {}

Interpreter::~Interpreter() = default;

void Interpreter::run(Clock::time_point deadline, int64_t total) {
  while (state_->programs_run < std::min(total, order().size())) {
    run_program(order()[state_->programs_run]);
    if (stopped()) return;
    ++state_->programs_run;
    if (Clock::now() >= deadline) return;
  }
}

void Interpreter::run_program(const ProgramId& id) { state_->stopped = stopped() || !state_->executor.run_program(id); }

const ProgramOrder& Interpreter::order() const { return state_->order; }
int64_t Interpreter::programs_run() const { return state_->programs_run; }
bool Interpreter::stopped() const { return state_->stopped; }
const std::vector<Diagnostic>& Interpreter::diagnostics() const { return state_->findings.diagnostics(); }

void Interpreter::read_values(const Tensor& tensor, int64_t first, std::span<double> values) const {
  state_->memory.read_values(tensor, first, values);
}

void Interpreter::read_written(const Tensor& tensor, int64_t first, std::span<uint8_t> written) const {
  state_->memory.read_written(tensor, first, written);
}

std::optional<ir::Loc> Interpreter::writer_of(const Tensor& tensor, int64_t index) const {
  return state_->memory.writer_of(tensor, index);
}

Numerics Interpreter::numerics_of(const Tensor& tensor) const { return state_->memory.numerics_of(tensor); }

}  // namespace tilescope::interpreter
