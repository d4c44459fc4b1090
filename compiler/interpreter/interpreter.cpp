#include "compiler/interpreter/interpreter.h"

#include <fmt/format.h>

#include <atomic>
#include <exception>
#include <thread>

#include "compiler/interpreter/executor.h"
#include "compiler/interpreter/parameter_use.h"
#include "compiler/interpreter/undefined.h"
#include "compiler/ir/predicates.h"

namespace tilescope::interpreter {
namespace {

/// A program can learn of another only through an atomic or a volatile load, and wait for it only in a while.
bool may_wait_for_other_programs(const ir::Kernel& kernel) {
  bool waits = false;
  ir::walk(kernel.body, [&](const ir::Op& loop) {
    if (loop.opcode != ir::Opcode::While) return;
    for (const ir::Block& region : loop.regions) {
      ir::walk(region, [&](const ir::Op& op) { waits |= is_atomic(op) || op.has(ir::Attr::Volatile); });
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

bool is_blank(const TensorSet& tensors, size_t storage) {
  return std::ranges::all_of(tensors.tensors(), [&](const Tensor& tensor) {
    return tensor.storage != storage ||
           (tensor.spec.role == Role::Out && !tensor.spec.init && tensor.spec.file.empty());
  });
}

/// The order of atomics decides how sums round, and that of prints what is shown, so both must be the same every time.
bool must_take_turns(const ir::Kernel& kernel) {
  bool must = !find_signals(kernel).empty();
  ir::walk(kernel.body, [&](const ir::Op& op) { must |= is_atomic(op) || op.opcode == ir::Opcode::Print; });
  return must;
}

}  // namespace

struct Interpreter::State {
  State(const ir::Kernel& source, const Abi& abi, const Grid& extents, TensorSet& tensors, Options chosen)
      : kernel(source),
        grid(extents),
        options(std::move(chosen)),
        order(grid, may_wait_for_other_programs(kernel) ? ProgramOrder::Kind::Launch : ProgramOrder::Kind::Spread),
        memory(tensors, abi),
        timeline(grid, !find_signals(kernel).empty()),
        arguments(bind_arguments(kernel, abi, tensors, memory)) {
    constexpr int64_t kBytesForTiles = int64_t{1} << 30;
    const std::vector<ParameterUse> uses = parameter_uses(kernel);
    for (size_t i = 0; i < abi.size(); ++i) {
      if (uses[i].written) memory.buffer(tensors.at(abi[i].tensor).storage).may_be_written = true;
    }
    for (size_t storage = 0; storage < memory.buffer_count(); ++storage) {
      memory.buffer(storage).blank = is_blank(tensors, storage);
    }
    for (const auto& [index, value] : options.exact_arguments) arguments[index] = as_word(value);
    add_executor();
    if (options.undoes_writes) first().port().keep_journal();
    const int64_t fitting = kBytesForTiles / std::max<int64_t>(first().plan().bytes(), 1);
    threads = must_take_turns(kernel) ? 1 : std::min<int64_t>(options.threads, fitting);
  }

  Executor& first() { return executors.front(); }
  void add_executor() { executors.emplace_back(kernel, arguments, grid, options, memory, timeline); }
  void run_together(Clock::time_point deadline, int64_t total);

  const ir::Kernel& kernel;
  Grid grid;
  Options options;
  ProgramOrder order;
  Memory memory;
  Timeline timeline;
  std::vector<Word> arguments;
  std::deque<Executor> executors;
  int64_t threads = 1;
  int64_t programs_run = 0;
  bool stopped = false;
  bool needs_one_thread = false;
};

/// Each thread finishes the program that it takes, so those that have run are always the first of the order.
void Interpreter::State::run_together(Clock::time_point deadline, int64_t total) {
  const int64_t count = std::min(threads, total - programs_run);
  while (std::ssize(executors) < count) add_executor();
  std::atomic<int64_t> next = programs_run;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto work = [&](Executor& executor) {
    executor.set_shared(true);
    try {
      do {
        const int64_t position = next++;
        if (position >= total) break;
        if (!executor.run_program(order[position], position)) failed = true;
      } while (!failed && Clock::now() < deadline);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    executor.set_shared(false);
  };
  {
    std::vector<std::jthread> others;
    for (int64_t i = 1; i < count; ++i) others.emplace_back(work, std::ref(executors[i]));
    work(first());
  }
  if (failure) std::rethrow_exception(failure);
  for (int64_t i = 1; i < count; ++i) first().findings().take_from(executors[i].findings());
  programs_run = std::min<int64_t>(next, total);
  stopped = needs_one_thread = failed;
}

Interpreter::Interpreter(const ir::Kernel& kernel, const Abi& abi, const Grid& grid, TensorSet& tensors,
                         const Options& options)
    : state_(std::make_unique<State>(kernel, abi, grid, tensors, options)) {}

Interpreter::~Interpreter() { state_->first().port().undo(); }

void Interpreter::run(Clock::time_point deadline, int64_t total) {
  State& state = *state_;
  total = std::min(total, order().size());
  while (state.programs_run < total && !stopped()) {
    // A loop that never ends nearly always shows in the first program, where it need be waited for only once.
    if (state.threads > 1 && state.programs_run > 0 && total - state.programs_run > 1) {
      state.run_together(deadline, total);
    } else {
      run_program(order()[state.programs_run]);
      state.programs_run += static_cast<int64_t>(!stopped());
    }
    if (Clock::now() >= deadline) return;
  }
}

void Interpreter::run_program(const ProgramId& id) {
  state_->stopped = stopped() || !state_->first().run_program(id, state_->programs_run);
}

const ProgramOrder& Interpreter::order() const { return state_->order; }
int64_t Interpreter::programs_run() const { return state_->programs_run; }
bool Interpreter::stopped() const { return state_->stopped; }
bool Interpreter::needs_one_thread() const { return state_->needs_one_thread; }
std::vector<Diagnostic> Interpreter::diagnostics() const { return state_->first().findings().diagnostics(); }

std::vector<Diagnostic> Interpreter::undefined_values(const Tensor& tensor) const {
  struct Reach {
    int64_t first;
    int64_t count = 0;
  };
  std::map<Site, Reach> by_load;
  for (int64_t i = 0, end = state_->memory.has_marks(tensor) ? tensor.element_count() : 0; i < end; ++i) {
    const Site load = state_->memory.mark_of(tensor, i).undefined;
    if (load != 0) ++by_load.try_emplace(load, Reach{i}).first->second.count;
  }
  std::vector<Diagnostic> found;
  for (const auto& [site, reach] : by_load) {
    const ir::Op& load = state_->first().plan().op_at(site);
    const Writer writer = writer_of(tensor, reach.first).value();
    const bool is_blank = std::ranges::any_of(
        state_->executors, [reader = site](Executor& executor) { return executor.port().has_read_blank(reader); });
    found.push_back(describe_undefined(
        state_->kernel, load, is_blank,
        fmt::format("reach {} element{} of '{}', the first being [{}], which {} stores{}", reach.count,
                    reach.count == 1 ? "" : "s", tensor.name, fmt::join(tensor.coordinates_of(reach.first), ", "),
                    name_of_program(writer.program, state_->grid),
                    describe_place(state_->kernel, writer.store, load.loc))));
  }
  return found;
}

void Interpreter::read_values(const Tensor& tensor, int64_t first, std::span<double> values) const {
  state_->memory.read_values(tensor, first, values);
}

void Interpreter::read_written(const Tensor& tensor, int64_t first, std::span<uint8_t> written) const {
  state_->memory.read_written(tensor, first, written);
}

std::optional<Writer> Interpreter::writer_of(const Tensor& tensor, int64_t index) const {
  const auto [site, stamp] = state_->memory.last_write(tensor, index);
  if (site == 0 || stamp == 0) return std::nullopt;
  return Writer{state_->first().plan().op_at(site).loc, state_->timeline.program_at(stamp)};
}

std::optional<Diagnostic> Interpreter::origin_of_non_finite(const Tensor& tensor, int64_t index) const {
  const Mark mark = state_->memory.mark_of(tensor, index);
  if (mark.flaw == 0) return std::nullopt;
  const NonFinite& origin = state_->first().flow().origin_of(mark);
  return state_->kernel.diagnostic_at(
      origin.op->loc, "non-finite",
      fmt::format("in {}, {}", name_of_program(origin.program, state_->grid), describe(origin)));
}

Numerics Interpreter::numerics_of(const Tensor& tensor) const {
  Numerics worst;
  for (Executor& executor : state_->executors) worst.merge(executor.port().numerics_of(tensor.storage));
  return worst;
}

std::optional<Place> Interpreter::locate(uint64_t address) const { return state_->memory.locate(address); }

}  // namespace tilescope::interpreter
