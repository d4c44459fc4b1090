#include "compiler/interpreter/executor.h"

#include <fmt/core.h>

#include <numeric>

#include "compiler/interpreter/access.h"
#include "compiler/interpreter/combination.h"
#include "compiler/interpreter/effects.h"
#include "compiler/interpreter/elementwise.h"
#include "compiler/interpreter/shaping.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::interpreter {
namespace {

using ir::Attr;
using ir::OpClass;
using ir::Opcode;
using RegisterSpan = std::span<Register* const>;

constexpr int kMostPrintedLines = 64;

/// Unwinds a program that cannot go on.
struct Stopped : std::exception {};

void copy(RegisterSpan from, RegisterSpan to) {
  for (size_t i = 0; i < from.size(); ++i) {
    if (from[i] == to[i]) continue;
    std::ranges::copy(from[i]->words, to[i]->words.begin());
    to[i]->numerics = from[i]->numerics;
  }
}

/// Passes on a loop's values. Those that trade places go through `spare`.
void carry(RegisterSpan yielded, RegisterSpan carried, RegisterSpan spare) {
  bool trades = false;
  for (size_t i = 0; i < yielded.size(); ++i) trades |= std::ranges::count(carried.first(i), yielded[i]) > 0;
  if (trades) copy(yielded, spare);
  copy(trades ? spare : yielded, carried);
}

uint64_t trip_count(DType dtype, Word start, Word stop, Word step) {
  const bool is_signed = dtype != DType::U64;
  if (is_signed && as_signed(step) < 0) {
    std::swap(start, stop);
    step = -step;
  }
  const bool runs = step != 0 && (is_signed ? as_signed(start) < as_signed(stop) : start < stop);
  return runs ? (stop - start - 1) / step + 1 : 0;
}

void run_histogram(const Step& step) {
  const std::span<Word> counts = step.out[0]->words;
  std::ranges::fill(counts, 0);
  for (Word value : step.in[0]->words) {
    if (value < counts.size()) ++counts[value];
  }
}

/// " at [1, 5]", or "" in a scalar.
std::string describe_element(const ir::Shape& shape, int64_t element) {
  std::vector<std::string> coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) {
    coordinates[axis] = std::to_string(element % shape[axis]);
  }
  return shape.empty() ? "" : " at [" + join(coordinates, ", ") + "]";
}

}  // namespace

Executor::Executor(const ir::Kernel& kernel, std::span<const Word> arguments, const Grid& grid, const Options& options,
                   Memory& memory, Findings& findings)
    : kernel_(kernel), plan_(kernel, memory), grid_(grid), options_(options), memory_(memory), findings_(findings) {
  for (size_t i = 0; i < arguments.size(); ++i) plan_.body().arguments[i]->words[0] = arguments[i];
}

bool Executor::run_program(const ProgramId& id) {
  program_ = id;
  memory_.start_program(id);
  try {
    run(plan_.body());
    return true;
  } catch (const Stopped&) {
    return false;
  }
}

void Executor::run(const Routine& routine) {
  for (const Step& step : routine.steps) run(step);
}

void Executor::run(const Step& step) {
  Numerics numerics;
  for (const Register* operand : step.in) numerics.merge(operand->numerics);
  for (Register* result : step.out) result->numerics = numerics;

  const Opcode opcode = step.op->opcode;
  if (step.assembly) return step.assembly->run(step);
  switch (ir::class_of(opcode)) {
    case OpClass::Source: return run_source(step);
    case OpClass::Shaping: return run_shaping(step);
    case OpClass::Elementwise:
      if (opcode != Opcode::Bitcast || !step.in[0]->type->pointer || step.out[0]->type->pointer) {
        return run_elementwise(step, options_.precision);
      }
      std::ranges::transform(step.in[0]->words, step.out[0]->words.begin(),
                             [this](Word address) { return memory_.to_integer(address); });
      return;
    case OpClass::Collective:
      if (opcode == Opcode::Dot) return dot_unit_.run(step, options_.precision);
      if (opcode == Opcode::Gather) return run_gather(step);
      if (opcode == Opcode::Histogram) return run_histogram(step);
      return run_combination(step, [this, &step] { run(step.regions[0]); });
    case OpClass::Read:
    case OpClass::Write: return run_memory(step);
    case OpClass::Effect: return opcode == Opcode::Print ? run_print(step) : run_assert(step);
    default:
      if (opcode == Opcode::If) return run_if(step);
      return opcode == Opcode::For ? run_for(step) : run_while(step);
  }
}

void Executor::run_source(const Step& step) const {
  const ir::Op& op = *step.op;
  const std::span<Word> out = step.out[0]->words;
  switch (op.opcode) {
    case Opcode::Constant: {
      const double* real = std::get_if<double>(op.find(Attr::Value));
      std::ranges::fill(out, real != nullptr ? as_word(*real) : op.integer(Attr::Value));
      break;
    }
    case Opcode::Arange: std::iota(out.begin(), out.end(), op.integer(Attr::Start)); break;
    case Opcode::ProgramId: out[0] = program_[op.integer(Attr::Axis)]; break;
    default: out[0] = grid_[op.integer(Attr::Axis)];
  }
}

void Executor::run_memory(const Step& step) {
  const AccessOutcome outcome = run_access(step, memory_, options_.precision);
  memory_changes_ += static_cast<uint64_t>(outcome.changed_memory);
  if (const std::optional<Race> race = memory_.take_race()) report_race(step, *race);
  if (const std::optional<std::string> stray = describe_stray_block(step, memory_)) {
    return findings_.add("out-of-bounds", step.op->loc, [&] { return program_name() + " " + *stray; });
  }
  if (!outcome.fault) return;
  findings_.add(outcome.fault->misaligned ? "misaligned" : "out-of-bounds", step.op->loc,
                [&] { return program_name() + " " + describe_fault(step, *outcome.fault, memory_); });
}

/// Placed at a write, whichever of the two accesses came first.
void Executor::report_race(const Step& step, const Race& race) {
  const bool writes = ir::class_of(step.op->opcode) == OpClass::Write;
  findings_.add("race", writes ? step.op->loc : race.other, [&] {
    const SourcePosition& here = kernel_.location(writes ? step.op->loc : race.other).position;
    const SourcePosition& there = kernel_.location(writes ? race.other : step.op->loc).position;
    const std::string place = there.file != here.file   ? fmt::format(" at {}:{}", file_name_of(there.file), there.line)
                              : there.line != here.line ? fmt::format(" on line {}", there.line)
                                                        : "";
    return fmt::format(
        "{} writes {}, and {} {}{}, in no fixed order; give each program its own elements, or use an atomic or a lock",
        name_of(writes ? program_ : race.other_program), memory_.describe(race.address),
        name_of(writes ? race.other_program : program_),
        writes && race.other_writes ? "writes another value" : "loads it", place);
  });
}

void Executor::run_gather(const Step& step) {
  const int64_t axis = step.op->integer(Attr::Axis);
  const ir::Shape& shape = step.out[0]->type->shape;
  const Word extent = step.in[0]->type->shape[axis];
  const size_t inner = ir::Type{.shape = {shape.begin() + axis + 1, shape.end()}}.element_count();
  const std::span<Word> out = step.out[0]->words;
  for (size_t i = 0; i < out.size(); ++i) {
    const Word index = step.in[1]->words[i];
    out[i] = step.in[0]->words[(i / inner / shape[axis] * extent + index % extent) * inner + i % inner];
    if (index < extent) continue;
    findings_.add("out-of-bounds", step.op->loc, [&] {
      return fmt::format("{} takes index {}{} from an axis of extent {}, which gives any value; clamp the indices",
                         program_name(), as_signed(index), describe_element(shape, i), extent);
    });
  }
}

void Executor::run_print(const Step& step) {
  const size_t count = step.in.empty() ? 1 : step.in[0]->words.size();
  int& printed = lines_printed_[step.op];
  for (size_t i = 0; i < count && printed <= kMostPrintedLines; ++i, ++printed) {
    findings_.note("device-print", step.op->loc,
                   printed < kMostPrintedLines
                       ? printed_line(step, i)
                       : fmt::format("only the first {} lines are shown; print under an `if` to choose", printed));
  }
}

void Executor::run_assert(const Step& step) {
  const std::span<const Word> holds = step.in[0]->words;
  const auto failure = std::ranges::find(holds, 0);
  if (failure == holds.end()) return;
  const std::string_view message = step.op->text(Attr::Text);
  stop(step, "device-assert",
       fmt::format("fails this assertion{}{}{}", describe_element(step.in[0]->type->shape, failure - holds.begin()),
                   message.empty() ? "" : ": ", message));
}

void Executor::run_if(const Step& step) {
  const Routine& branch = step.regions[step.in[0]->words[0] != 0 ? 0 : 1];
  run(branch);
  copy(branch.yielded, step.out);
}

void Executor::run_for(const Step& step) {
  const Routine& body = step.regions[0];
  const RegisterSpan carried = RegisterSpan(body.arguments).subspan(1);
  const Word first = step.in[0]->words[0];
  const Word stride = step.in[2]->words[0];
  const uint64_t trips = trip_count(step.in[0]->type->dtype, first, step.in[1]->words[0], stride);
  const Clock::time_point start = Clock::now();
  copy(RegisterSpan(step.in).subspan(3), carried);
  for (uint64_t trip = 0; trip < trips; ++trip) {
    if (trip > 0) check_time(step, start, trip);
    body.arguments[0]->words[0] = first + trip * stride;
    run(body);
    carry(body.yielded, carried, step.out);
  }
  copy(carried, step.out);
}

void Executor::run_while(const Step& step) {
  const Routine& condition = step.regions[0];
  const Routine& body = step.regions[1];
  const auto same_words = [](const Register* a, const Register* b) { return std::ranges::equal(a->words, b->words); };
  const Clock::time_point start = Clock::now();
  copy(step.in, body.arguments);
  for (uint64_t trip = 0;; ++trip) {
    const uint64_t changes_before = memory_changes_;
    run(condition);
    if (condition.yielded[0]->words[0] == 0) break;
    if (trip > 0) check_time(step, start, trip);
    run(body);
    if (memory_changes_ == changes_before && std::ranges::equal(body.yielded, body.arguments, same_words)) {
      stop(step, "endless-loop",
           "never leaves this loop, as an iteration changes nothing. Correct its condition; if it waits for a later "
           "program, run it on a GPU, since the interpreter finishes each program before it starts the next");
    }
    carry(body.yielded, body.arguments, step.out);
  }
  copy(body.arguments, step.out);
}

/// Each loop has its own clock, so the one to blame is the innermost that is slow.
void Executor::check_time(const Step& loop, Clock::time_point start, uint64_t iterations) {
  if (Clock::now() - start <= options_.program_time_limit) return;
  stop(loop, "limit",
       fmt::format("was stopped in this loop after {:g} s and {} iterations; correct its bounds, or if they are right, "
                   "make the launch smaller",
                   options_.program_time_limit.count(), iterations));
}

void Executor::stop(const Step& step, std::string_view code, const std::string& message) {
  findings_.add(code, step.op->loc, [&] { return program_name() + " " + message; });
  throw Stopped();
}

std::string Executor::name_of(const ProgramId& id) const {
  if (grid_[2] > 1) return fmt::format("program ({}, {}, {})", id[0], id[1], id[2]);
  if (grid_[1] > 1) return fmt::format("program ({}, {})", id[0], id[1]);
  return fmt::format("program {}", id[0]);
}

}  // namespace tilescope::interpreter
