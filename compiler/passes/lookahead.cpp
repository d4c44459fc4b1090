#include "compiler/passes/lookahead.h"

#include <algorithm>

#include "compiler/ir/predicates.h"

namespace tilescope::passes {
namespace {

using ir::Builder;
using ir::Op;
using ir::Opcode;
using ir::Value;

Value descends(Builder& build, Value step) {
  return build.binary(Opcode::Lt, step, build.constant(build.type(step), 0));
}

}  // namespace

Storages unsafe_to_prefetch(const ir::Block& block, const Dataflow& dataflow, const ValueTable<Storages>& storages) {
  Storages written = 0;
  ir::walk(block, [&](const Op& op) {
    if (op.opcode == Opcode::Store || op.opcode == Opcode::BlockStore) written |= storages[op.operands[0]];
    if (is_atomic(op)) written |= dataflow.users(op.result()).empty() ? storages[op.operands[0]] : kAllStorages;
    if (op.has(ir::Attr::Volatile) || op.opcode == Opcode::Barrier || op.opcode == Opcode::ImpureAsm)
      written = kAllStorages;
  });
  return written;
}

OpIterator refill_point(ir::Block& body, int stages) {
  const auto dot = std::ranges::find(body.ops, Opcode::Dot, &Op::opcode);
  return stages == 2 || dot == body.ops.end() ? body.ops.begin() : std::next(dot);
}

LoopSlice::LoopSlice(ir::Kernel& kernel, Op& loop)
    : kernel_(kernel), loop_(loop), inputs_(loop.operands.begin(), loop.operands.begin() + kLoopBounds) {
  for (const Op& op : loop.regions[0].ops) {
    for (Value result : op.results) definitions_[result] = &op;
  }
}

bool LoopSlice::include(std::vector<Value> values) {
  const ir::Block& body = loop_.regions[0];
  auto ops = ops_;
  auto carried = carried_;
  auto inputs = inputs_;
  while (!values.empty()) {
    const Value value = values.back();
    values.pop_back();
    if (const size_t index = carried_index(loop_, value); index < loop_.results.size()) {
      inputs.insert(loop_.operands[kLoopBounds + index]);
      if (carried.insert(index).second) values.push_back(body.yielded()[index]);
    } else if (const auto found = definitions_.find(value); found != definitions_.end()) {
      const Op* op = found->second;
      if (!is_pure(op->opcode) || class_of(op->opcode) == ir::OpClass::Collective) return false;
      if (ops.insert(op).second) values.insert(values.end(), op->operands.begin(), op->operands.end());
    } else if (value != body.arguments[0]) {
      inputs.insert(value);
    }
  }
  ops_ = std::move(ops);
  carried_ = std::move(carried);
  inputs_ = std::move(inputs);
  return true;
}

std::vector<Value> LoopSlice::inputs() const { return {inputs_.begin(), inputs_.end()}; }

Turn LoopSlice::first(Builder& build, const Substitution& outside) const {
  const Value start = outside(loop_.operands[0]);
  Turn turn{start, precedes_stop(build, start, outside), build.constant({DType::Bool}, 1)};
  for (size_t index : carried_) turn.carried.push_back(outside(loop_.operands[kLoopBounds + index]));
  return turn;
}

Value LoopSlice::precedes_stop(Builder& build, Value index, const Substitution& outside) const {
  const Value stop = outside(loop_.operands[1]);
  const Value step = outside(loop_.operands[2]);
  const Value down = descends(build, step);
  const Value above = build.binary(Opcode::Gt, index, stop);
  const Value before = build.select(down, above, build.binary(Opcode::Lt, index, stop));
  return build.binary(Opcode::And, before, build.binary(Opcode::Ne, step, build.constant(build.type(step), 0)));
}

Substitution LoopSlice::replay(Builder& build, const Turn& turn, Substitution outside) const {
  const ir::Block& body = loop_.regions[0];
  outside.set(body.arguments[0], turn.index);
  size_t position = 0;
  for (size_t index : carried_) outside.set(body.arguments[index + 1], turn.carried[position++]);
  for (const Op& op : body.ops) {
    if (ops_.contains(&op)) build.insert(outside.clone(kernel_, op));
  }
  return outside;
}

Turn LoopSlice::next(Builder& build, const Turn& turn, const Substitution& replayed) const {
  const Value stop = replayed(loop_.operands[1]);
  const Value step = replayed(loop_.operands[2]);
  // Compares the distance left with the step, since the next index itself may overflow.
  const Value down = descends(build, step);
  const DType dtype = bit_width(kernel_.type(step).dtype) == 64 ? DType::U64 : DType::U32;
  const auto distance = [&](Value from, Value to) {
    const Value a = build.cast(from, dtype);
    const Value b = build.cast(to, dtype);
    const Value backward = build.binary(Opcode::Sub, a, b);
    return build.select(down, backward, build.binary(Opcode::Sub, b, a));
  };
  const Value left = distance(turn.index, stop);
  const Value continues = build.binary(Opcode::Gt, left, distance(build.constant(build.type(step), 0), step));
  Turn following{build.binary(Opcode::Add, turn.index, step), build.binary(Opcode::And, turn.exists, continues),
                 turn.exists};
  for (size_t index : carried_) following.carried.push_back(replayed(loop_.regions[0].yielded()[index]));
  return following;
}

Turn LoopSlice::current(Builder& build) const {
  const std::vector<Value>& arguments = loop_.regions[0].arguments;
  const Value yes = build.constant({DType::Bool}, 1);
  Turn turn{arguments[0], yes, yes};
  for (size_t index : carried_) turn.carried.push_back(arguments[index + 1]);
  return turn;
}

Turn LoopSlice::carry(const Turn& initial) const {
  Turn turn{add_carried(kernel_, loop_, initial.index, "ahead"), add_carried(kernel_, loop_, initial.exists, "exists"),
            add_carried(kernel_, loop_, initial.is_due, "is_due")};
  for (Value value : initial.carried)
    turn.carried.push_back(add_carried(kernel_, loop_, value, kernel_.name_of(value)));
  return turn;
}

void LoopSlice::set_next(const Turn& arguments, const Turn& next) const {
  passes::set_next(loop_, arguments.index, next.index);
  passes::set_next(loop_, arguments.exists, next.exists);
  passes::set_next(loop_, arguments.is_due, next.is_due);
  for (size_t i = 0; i < next.carried.size(); ++i) passes::set_next(loop_, arguments.carried[i], next.carried[i]);
}

}  // namespace tilescope::passes
