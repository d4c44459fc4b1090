#include "compiler/interpreter/executor.h"

#include <fmt/core.h>

#include <numeric>

#include "compiler/interpreter/access_findings.h"
#include "compiler/interpreter/combination.h"
#include "compiler/interpreter/effects.h"
#include "compiler/interpreter/elementwise.h"
#include "compiler/interpreter/shaping.h"
#include "compiler/interpreter/ties.h"
#include "compiler/interpreter/undefined.h"
#include "compiler/interpreter/watcher.h"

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
    copy_elements(*from[i], *to[i]);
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

std::vector<SeenTile> seen_tiles(RegisterSpan registers) {
  std::vector<SeenTile> tiles;
  for (const Register* held : registers)
    tiles.push_back({held->type, held->words, held->marked ? held->marks : std::span<Word>()});
  return tiles;
}

}  // namespace

Executor::Executor(const ir::Kernel& kernel, std::span<const Word> arguments, const Grid& grid, const Options& options,
                   Memory& memory, Timeline& timeline)
    : kernel_(kernel),
      options_(options),
      plan_(kernel, options),
      grid_(grid),
      memory_(memory),
      port_(memory, timeline, options.precision),
      flow_(options.traces_non_finite),
      findings_(kernel),
      signs_(kernel) {
  for (size_t i = 0; i < arguments.size(); ++i) plan_.body().arguments[i]->words[0] = arguments[i];
}

bool Executor::run_program(const ProgramId& id, int64_t position) {
  program_ = id;
  port_.start_program(id);
  flow_.start_program(id);
  findings_.start_program(position);
  iterations_.clear();
  is_first_ = position == 0 && grid_ != Grid{1, 1, 1};
  try {
    show_entry({}, plan_.body());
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
  bool marked = false;
  for (const Register* operand : step.in) {
    numerics.merge(operand->numerics);
    marked |= operand->marked;
  }
  for (Register* result : step.out) {
    result->numerics = numerics;
    result->marked = false;
  }

  const Opcode opcode = step.op->opcode;
  const OpClass kind = ir::class_of(opcode);
  Addresses addresses{};
  if (kind == OpClass::Read || kind == OpClass::Write) {
    addresses = run_memory(step);
  } else if (opcode == Opcode::Reduce || opcode == Opcode::Scan) {
    run_combination(step, options_, [this, &step] { run(step.regions[0]); });
  } else if (kind != OpClass::Control) {
    const bool wrapped = compute(step);
    if (marked || (wrapped && step.makes_offsets) || flow_.finds_non_finite(step)) flow_.follow(step);
    if (opcode == Opcode::Div || opcode == Opcode::Rem) check_signs(step);
    if (opcode == Opcode::Hint) check_hint(step);
  } else if (opcode == Opcode::If) {
    run_if(step);
  } else {
    iterations_.push_back(0);
    opcode == Opcode::For ? run_for(step) : run_while(step);
    iterations_.pop_back();
  }
  if (options_.watcher == nullptr || step.in_combiner) return;
  options_.watcher->ran({*step.op, seen_tiles(step.in), seen_tiles(step.out), iterations_, addresses.words,
                         std::span(addresses.mask, addresses.mask != nullptr ? addresses.words.size() : 0)});
}

bool Executor::compute(const Step& step) {
  std::optional<Nudge> nudge;
  if (step.nudged) nudge.emplace(step, options_.nudge);
  const Opcode opcode = step.op->opcode;
  if (step.assembly) {
    step.assembly->run(step);
  } else if (opcode == Opcode::Bitcast && step.in[0]->type->pointer && !step.out[0]->type->pointer) {
    std::ranges::transform(step.in[0]->words, step.out[0]->words.begin(),
                           [this](Word address) { return memory_.to_integer(address); });
  } else {
    switch (opcode) {
      case Opcode::Dot: dot_unit_.run(step); break;
      case Opcode::Gather: run_gather(step); break;
      case Opcode::Histogram: run_histogram(step); break;
      case Opcode::Print: run_print(step); break;
      case Opcode::Assert: run_assert(step); break;
      default:
        if (ir::class_of(opcode) == OpClass::Elementwise) return run_elementwise(step);
        ir::class_of(opcode) == OpClass::Source ? run_source(step) : run_shaping(step);
    }
  }
  return false;
}

void Executor::show_entry(const ir::Op& op, const Routine& region) const {
  if (options_.watcher != nullptr) options_.watcher->entered({op, {}, seen_tiles(region.arguments), iterations_});
}

void Executor::run_source(const Step& step) const {
  const ir::Op& op = *step.op;
  const std::span<Word> out = step.out[0]->words;
  switch (op.opcode) {
    case Opcode::Constant: {
      const double* real = std::get_if<double>(op.find(Attr::Value));
      fill_words(out, real != nullptr ? as_word(*real) : op.integer(Attr::Value));
      break;
    }
    case Opcode::Arange: std::iota(out.begin(), out.end(), op.integer(Attr::Start)); break;
    case Opcode::ProgramId: out[0] = program_[op.integer(Attr::Axis)]; break;
    default: out[0] = grid_[op.integer(Attr::Axis)];
  }
}

Addresses Executor::run_memory(const Step& step) {
  const AccessOutcome outcome = run_access(step, port_, flow_);
  memory_changes_ += static_cast<uint64_t>(outcome.changed_memory);
  if (ir::class_of(step.op->opcode) == OpClass::Write) {
    const Register* mask = mask_of(step);
    for (size_t i = 0; mask != nullptr && mask->marked && i < mask->words.size(); ++i) {
      if (mask->words[i] == 0) check_steering(step, mask->mark(i), "the mask of the write");
    }
  }
  if (const std::optional<Race> race = port_.take_race()) report_race(step, *race);
  if (const std::optional<Overflow> overflow = find_overflow(step, outcome.addresses, memory_)) {
    report_overflow(step, *overflow);
  }
  if (const std::optional<std::string> stray = describe_stray_block(step, memory_)) {
    findings_.add("out-of-bounds", step.op->loc, [&] { return program_name() + " " + *stray; });
  } else if (outcome.fault) {
    findings_.add(outcome.fault->misaligned ? "misaligned" : "out-of-bounds", step.op->loc,
                  [&] { return program_name() + " " + describe_fault(step, *outcome.fault, memory_); });
  }
  return outcome.addresses;
}

void Executor::check_steering(const Step& step, Mark mark, std::string_view what) {
  if (mark.undefined == 0) return;
  const ir::Op& load = plan_.op_at(mark.undefined);
  findings_.add_whole("undefined-value", load.loc, [&] {
    return describe_undefined(
        kernel_, load, port_.has_read_blank(mark.undefined),
        fmt::format("decide {}{}, in {}", what, describe_place(kernel_, step.op->loc, load.loc), program_name()));
  });
}

void Executor::check_signs(const Step& step) {
  const std::optional<std::string> negative = signs_.describe_hidden_negative(step);
  if (!negative) return;
  findings_.add_whole("hidden-negative", step.op->loc, [&] {
    return kernel_.diagnostic_at(
        step.op->loc, "hidden-negative",
        fmt::format("{} {} among consecutive indices, which the compiler takes to be at least zero, so a GPU may give "
                    "other results; keep them from overflowing or from being divided by a negative number",
                    program_name(), *negative),
        Severity::Warning);
  });
}

/// Only of a scalar: correct kernels break a tile's hints on lanes that they mask off.
void Executor::check_hint(const Step& step) {
  const Register& value = *step.out[0];
  if (!value.type->is_scalar() || step.op->list(Attr::MultipleOf).empty()) return;
  const int64_t divisor = step.op->list(Attr::MultipleOf)[0];
  if (divisor <= 1 || as_signed(value.words[0]) % divisor == 0) return;
  findings_.add_whole("false-hint", step.op->loc, [&] {
    return kernel_.diagnostic_at(
        step.op->loc, "false-hint",
        fmt::format("this promises a multiple of {}, which is not so in {}; the compiler believes it, so a GPU may "
                    "crash or give other results: correct the hint or drop it",
                    divisor, program_name()),
        Severity::Warning);
  });
}

void Executor::report_overflow(const Step& step, const Overflow& overflow) {
  const ir::Loc origin = plan_.op_at(overflow.origin).loc;
  findings_.add("offset-overflow", origin, [&] {
    const Wrap& wrap = flow_.last_wrap(overflow.origin);
    const std::string meant =
        overflow.meant ? fmt::format(", instead of element {}", memory_.locate(*overflow.meant)->offset) : "";
    return fmt::format(
        "{} computes {:.0f} here, which wraps to {} in {}, so the access{} goes to {}{}; widen an operand "
        "to 64 bits before the arithmetic",
        program_name(), wrap.exact, wrap.wrapped, name_of(wrap.dtype), describe_place(kernel_, step.op->loc, origin),
        memory_.describe(overflow.address), meant);
  });
}

/// Placed at a write, whichever of the two accesses came first.
void Executor::report_race(const Step& step, const Race& race) {
  if (shared_) throw Stopped();
  const bool writes = ir::class_of(step.op->opcode) == OpClass::Write;
  const ir::Loc other = plan_.op_at(race.other).loc;
  const ir::Loc here = writes ? step.op->loc : other;
  findings_.add("race", here, [&] {
    const std::string place = describe_place(kernel_, writes ? other : step.op->loc, here);
    return fmt::format(
        "{} writes {}, and {} {}{}, in no fixed order; give each program its own elements, or use an atomic or a lock",
        name_of_program(writes ? program_ : race.other_program, grid_), memory_.describe(race.address),
        name_of_program(writes ? race.other_program : program_, grid_),
        writes && race.other_writes ? "writes another value" : "loads it", place);
  });
}

void Executor::run_gather(const Step& step) {
  const int64_t axis = step.op->integer(Attr::Axis);
  const ir::Shape& shape = step.out[0]->type->shape;
  const Word extent = step.in[0]->type->shape[axis];
  const std::span<Word> out = step.out[0]->words;
  for (size_t i = 0; i < out.size(); ++i) {
    const Word index = step.in[1]->words[i];
    out[i] = step.in[0]->words[gathered_element(step, i)];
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
  if (!step.in_combiner) check_steering(step, step.in[0]->mark(0), "the branch");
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
  for (const Register* bound : RegisterSpan(step.in).first(3))
    check_steering(step, bound->mark(0), "the loop's bounds");
  copy(RegisterSpan(step.in).subspan(3), carried);
  for (uint64_t trip = 0; trip < trips; ++trip) {
    if (trip > 0) check_time(step, start, trip);
    copy_elements(*step.in[0], *body.arguments[0]);
    body.arguments[0]->words[0] = first + trip * stride;
    iterations_.back() = static_cast<int64_t>(trip);
    show_entry(*step.op, body);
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
    iterations_.back() = static_cast<int64_t>(trip);
    show_entry(*step.op, condition);
    run(condition);
    check_steering(step, condition.yielded[0]->mark(0), "the loop's condition");
    if (condition.yielded[0]->words[0] == 0) break;
    if (trip > 0) check_time(step, start, trip);
    run(body);
    if (memory_changes_ == changes_before && std::ranges::equal(body.yielded, body.arguments, same_words)) {
      stop_endless(step);
    }
    carry(body.yielded, body.arguments, step.out);
  }
  copy(body.arguments, step.out);
}

/// Only the first program cannot have been let down by another, such as by a lock that was never released.
void Executor::stop_endless(const Step& loop) {
  const auto has_signal = [](const Routine& region) {
    return std::ranges::count(region.steps, Sharing::Signal, &Step::sharing) > 0;
  };
  if (!is_first_ || std::ranges::none_of(loop.regions, has_signal)) {
    stop(loop, "endless-loop",
         "never leaves this loop, as an iteration changes nothing. Correct its condition; if it waits for a later "
         "program, run it on a GPU, since the interpreter finishes each program before it starts the next");
  }
  findings_.add_whole("endless-loop", loop.op->loc, [&] {
    return kernel_.diagnostic_at(loop.op->loc, "endless-loop",
                                 program_name() +
                                     " waits here for a later program, or for ever. Run it on a GPU, since the "
                                     "interpreter finishes each program before it starts the next",
                                 Severity::Warning);
  });
  throw Stopped();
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

}  // namespace tilescope::interpreter
