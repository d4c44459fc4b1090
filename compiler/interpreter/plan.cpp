#include "compiler/interpreter/plan.h"

#include <fmt/core.h>

#include <unordered_map>
#include <utility>

#include "compiler/interpreter/access.h"
#include "compiler/interpreter/effects.h"
#include "compiler/interpreter/slice.h"
#include "compiler/interpreter/ties.h"
#include "compiler/ir/predicates.h"
#include "core/tensor.h"

namespace tilescope::interpreter {
namespace {

using ir::Opcode;

constexpr int64_t kCombinerLanes = 64;
constexpr int64_t kMostWords = int64_t{1} << 28;

const ir::Op kSplat{.opcode = Opcode::Splat};

/// For each op of `block`, the results of the block's own ops that are dead after it.
std::unordered_map<const ir::Op*, std::vector<ir::Value>> deaths(const ir::Block& block) {
  std::map<ir::Value, const ir::Op*> last_user;
  for (const ir::Op& op : block.ops) {
    const auto note_uses = [&](const ir::Op& user) {
      for (ir::Value operand : user.operands) {
        if (const auto found = last_user.find(operand); found != last_user.end()) found->second = &op;
      }
    };
    note_uses(op);
    for (const ir::Block& region : op.regions) ir::walk(region, note_uses);
    for (ir::Value result : op.results) last_user[result] = &op;
  }
  std::unordered_map<const ir::Op*, std::vector<ir::Value>> dead;
  for (const auto& [value, op] : last_user) dead[op].push_back(value);
  return dead;
}

bool is_scalar_arithmetic(const ir::Kernel& kernel, const ir::Op& op) {
  if (op.opcode == Opcode::Yield) return true;
  const bool arithmetic = op.opcode == Opcode::Constant || ir::class_of(op.opcode) == ir::OpClass::Elementwise;
  return arithmetic && kernel.type(op.result()).is_scalar();
}

}  // namespace

std::set<const ir::Op*> find_signals(const ir::Kernel& kernel) {
  std::set<ir::Value> used;
  ir::walk(kernel.body, [&](const ir::Op& op) { used.insert(op.operands.begin(), op.operands.end()); });
  const std::vector<bool> conditions = find_conditions(kernel);
  std::set<const ir::Op*> signals;
  ir::walk(kernel.body, [&](const ir::Op& op) {
    const bool is_volatile = op.has(ir::Attr::Volatile) || op.text(ir::Attr::Cache).ends_with("cv");
    const bool is_awaited = is_volatile && conditions[ir::index_of(op.result())];
    if (is_atomic(op) ? used.contains(op.result()) : is_awaited) signals.insert(&op);
  });
  return signals;
}

Plan::Plan(const ir::Kernel& kernel, const Options& options)
    : kernel_(kernel),
      options_(options),
      register_of_(kernel.value_count()),
      signals_(find_signals(kernel)),
      offsets_(find_offsets(kernel)),
      stored_(find_stored(kernel)),
      from_products_(find_uses_of_products(kernel, offsets_)) {
  ir::walk(kernel.body, [this](const ir::Op& op) {
    if (op.opcode == Opcode::Bitcast) bitcast_operands_.insert(op.operands[0]);
    if (op.has(ir::Attr::Constraints)) bitcast_operands_.insert(op.operands.begin(), op.operands.end());
  });
  for (ir::Value parameter : kernel.body.arguments) body_.arguments.push_back(define(parameter, 1));
  plan_block(kernel.body, 1, body_);
}

Register* Plan::allocate(const ir::Type& type, int64_t count) {
  std::vector<Word*>& unused = unused_[count];
  if (unused.empty()) {
    if (count > kMostWords - total_words_) {
      throw InputError(kernel_.diagnostic_at(
          kernel_.loc, "limit",
          fmt::format("one program's tiles, such as {}, need more than {} in the interpreter; use smaller blocks",
                      ir::to_string(type), describe_bytes(kMostWords * sizeof(Word)))));
    }
    total_words_ += count;
    // The marks follow the words, and stay untouched until there are some.
    blocks_.push_back(std::make_unique_for_overwrite<Line[]>((2 * count + 7) / 8));
    unused.push_back(reinterpret_cast<Word*>(blocks_.back().get()));
    std::fill_n(unused.back(), count, 0);
  }
  registers_.push_back(
      {.words = std::span(unused.back(), count), .type = &type, .marks = std::span(unused.back() + count, count)});
  unused.pop_back();
  return &registers_.back();
}

Register* Plan::define(ir::Value value, int64_t lanes) {
  const ir::Type& type = kernel_.type(value);
  return register_of_[ir::index_of(value)] = allocate(type, type.element_count() * lanes);
}

void Plan::release(const Register& source) { unused_[std::ssize(source.words)].push_back(source.words.data()); }

Routine Plan::plan_combiner(const ir::Block& block, int64_t pairs) {
  const bool wide = std::ranges::all_of(block.ops, [&](const ir::Op& op) { return is_scalar_arithmetic(kernel_, op); });
  const int64_t lanes = wide ? std::clamp<int64_t>(pairs, 1, kCombinerLanes) : 1;
  Routine routine;
  for (ir::Value argument : block.arguments) routine.arguments.push_back(define(argument, lanes));
  plan_block(block, lanes, routine);
  return routine;
}

void Plan::plan_regions(Step& step) {
  const ir::Op& op = *step.op;
  if (op.opcode == Opcode::Reduce || op.opcode == Opcode::Scan) {
    const Step* outer = std::exchange(combining_, &step);
    step.regions.push_back(plan_combiner(op.regions[0], std::ssize(step.in[0]->words) / 2));
    combining_ = outer;
  } else {
    // A while's two regions share their arguments.
    Registers arguments;
    for (ir::Value argument : op.regions[0].arguments) arguments.push_back(define(argument, 1));
    for (const ir::Block& region : op.regions) {
      for (size_t i = 0; i < arguments.size(); ++i) register_of_[ir::index_of(region.arguments[i])] = arguments[i];
      plan_block(region, 1, step.regions.emplace_back(Routine{arguments}));
    }
  }
  for (const Register* argument : step.regions[0].arguments) release(*argument);
}

void Plan::plan_checks(Step& step) {
  const ir::Op& op = *step.op;
  step.in_combiner = combining_ != nullptr;
  step.nudged = options_.nudge != 0 && jumps(kernel_, op);
  const bool rounds = step.nudged ? op.opcode == Opcode::Cast : options_.rounds && options_.rounds(op);
  step.precision = step.in_combiner ? combining_->precision : rounds ? Precision::Declared : options_.precision;
  step.makes_offsets = passes_on_wraps(kernel_, op) && offsets_[ir::index_of(op.result())];
  step.sharing = signals_.contains(&op) ? Sharing::Signal : is_atomic(op) ? Sharing::Atomic : Sharing::Plain;
  const ir::OpClass kind = ir::class_of(op.opcode);
  step.is_stored = kind == ir::OpClass::Read && stored_[ir::index_of(op.result())];
  if (kind == ir::OpClass::Read || kind == ir::OpClass::Write) {
    const auto mask = std::ranges::find(step.in, mask_of(step));
    step.masks_by_offset = mask != step.in.end() && from_products_[ir::index_of(op.operands[mask - step.in.begin()])];
  }
  const bool may_wrap =
      step.makes_offsets && kind == ir::OpClass::Elementwise && step.out[0]->type->element_bytes() < 8;
  if (kind != ir::OpClass::Read && kind != ir::OpClass::Write && !may_wrap && !options_.traces_non_finite) return;
  if (sites_.size() <= UINT16_MAX) sites_.push_back(&op);
  step.site = static_cast<Site>(sites_.size() - 1);
}

Step Plan::plan_step(const ir::Op& op, int64_t lanes) {
  check(ir::class_of(op.opcode) != ir::OpClass::Lowered, "the interpreter was given a lowered kernel");
  Step step{.op = &op, .feeds_bitcast = !op.results.empty() && bitcast_operands_.contains(op.result())};
  for (ir::Value operand : op.operands) step.in.push_back(register_of_[ir::index_of(operand)]);
  for (ir::Value result : op.results) step.out.push_back(define(result, lanes));
  if (op.opcode == Opcode::Reduce) {
    for (const Register* tile : step.in) step.scratch.push_back(allocate(*tile->type, std::ssize(tile->words)));
  } else if (op.opcode == Opcode::BlockLoad || op.opcode == Opcode::BlockStore) {
    const Register& tile = *(step.out.empty() ? step.in : step.out).back();
    step.scratch = {allocate(*tile.type, std::ssize(tile.words)), allocate(*tile.type, std::ssize(tile.words))};
  } else if (op.opcode == Opcode::Asm || op.opcode == Opcode::ImpureAsm) {
    step.assembly = std::make_shared<Assembly>(kernel_, op);
  } else if (op.opcode == Opcode::Libdevice) {
    step.function = find_libdevice_function(op.text(ir::Attr::Function));
    if (step.function == nullptr || step.function->arity != std::ssize(step.in)) {
      throw InputError(kernel_.diagnostic_at(
          op.loc, "unsupported",
          fmt::format("the interpreter cannot compute libdevice's {}; run on a GPU against a reference of your own",
                      op.text(ir::Attr::Function))));
    }
  }
  plan_checks(step);
  if (!op.regions.empty()) plan_regions(step);
  for (const Register* scratch : step.scratch) release(*scratch);
  return step;
}

void Plan::plan_block(const ir::Block& block, int64_t lanes, Routine& routine) {
  auto dead = deaths(block);
  for (const ir::Op& op : block.ops) {
    Step step = plan_step(op, lanes);
    for (Register*& operand : step.in) {
      // A wide combiner sees a scalar from outside through a splat.
      if (std::ssize(operand->words) >= lanes) continue;
      routine.steps.push_back(
          {.op = &kSplat, .in = {operand}, .out = {allocate(*operand->type, lanes)}, .in_combiner = true});
      operand = routine.steps.back().out[0];
    }
    if (op.opcode == Opcode::Yield) {
      routine.yielded = std::move(step.in);
    } else {
      routine.steps.push_back(std::move(step));
    }
    for (ir::Value value : dead[&op]) release(*register_of_[ir::index_of(value)]);
  }
}

}  // namespace tilescope::interpreter
