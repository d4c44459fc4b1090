#include "compiler/passes/dataflow.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

namespace tilescope::passes {

using ir::Op;
using ir::Opcode;
using ir::Value;

std::vector<Channel> channels_of(Op& op) {
  std::vector<Channel> channels;
  if (class_of(op.opcode) != ir::OpClass::Control) return channels;
  for (size_t i = 0; i < op.results.size(); ++i) {
    ir::Block& first = op.regions.front();
    ir::Block& last = op.regions.back();
    if (op.opcode == Opcode::For) {
      channels.push_back(
          {{first.arguments[i + 1], op.results[i]}, {&op.operands[i + kLoopBounds], &last.yielded()[i]}});
    } else if (op.opcode == Opcode::While) {
      channels.push_back(
          {{first.arguments[i], last.arguments[i], op.results[i]}, {&op.operands[i], &last.yielded()[i]}});
    } else {
      channels.push_back({{op.results[i]}, {&first.yielded()[i], &last.yielded()[i]}});
    }
  }
  return channels;
}

void erase_channel(Op& op, size_t index) {
  const auto erase = [](std::vector<Value>& values, size_t at) { values.erase(values.begin() + at); };
  erase(op.results, index);
  erase(op.regions.back().yielded(), index);
  if (op.opcode == Opcode::For) {
    erase(op.operands, index + kLoopBounds);
    erase(op.regions[0].arguments, index + 1);
  } else if (op.opcode == Opcode::While) {
    erase(op.operands, index);
    for (ir::Block& region : op.regions) erase(region.arguments, index);
  } else {
    erase(op.regions[0].yielded(), index);
  }
}

Dataflow::Dataflow(ir::Kernel& kernel) {
  ir::walk(kernel.body, [&](Op& op) {
    define(op);
    for (Value operand : op.operands) users_[operand].push_back(&op);
  });
}

void Dataflow::define(Op& op) {
  for (Value result : op.results) definitions_[result] = &op;
}

std::optional<int64_t> Dataflow::integer_constant(Value value) const {
  const Op* op = definition(value);
  if (op == nullptr || op->opcode != Opcode::Constant) return std::nullopt;
  const auto* integer = std::get_if<int64_t>(op->find(ir::Attr::Value));
  return integer != nullptr ? std::optional(*integer) : std::nullopt;
}

bool Dataflow::is_zero(Value value) const {
  const Op* op = definition(value);
  if (op == nullptr || op->opcode != Opcode::Constant) return false;
  const auto* real = std::get_if<double>(op->find(ir::Attr::Value));
  return real != nullptr ? std::bit_cast<uint64_t>(*real) == 0 : integer_constant(value) == 0;
}

bool Dataflow::feeds_dot(Value value, size_t operands) const {
  std::vector<Value> pending{value};
  std::unordered_set<const Op*> seen;
  while (!pending.empty()) {
    const Value next = pending.back();
    pending.pop_back();
    for (const Op* user : users(next)) {
      const auto begin = user->operands.begin();
      if (user->opcode == Opcode::Dot && std::count(begin, begin + operands, next) > 0) return true;
      const ir::OpClass kind = class_of(user->opcode);
      const bool passes_on = kind == ir::OpClass::Shaping || kind == ir::OpClass::Elementwise;
      if (passes_on && seen.insert(user).second)
        pending.insert(pending.end(), user->results.begin(), user->results.end());
    }
  }
  return false;
}

std::optional<Value> Dataflow::viewed_ring(Value operand) const {
  const Op* view = definition(operand);
  return view != nullptr && view->opcode == Opcode::SharedView ? std::optional(view->operands[0]) : std::nullopt;
}

Value Substitution::operator()(Value value) const {
  const auto found = replacements_.find(value);
  return found == replacements_.end() ? value : found->second;
}

void Substitution::apply(Op& op) const {
  for (Value& operand : op.operands) operand = (*this)(operand);
}

Op Substitution::clone(ir::Kernel& kernel, const Op& op) {
  Op copy = op;
  apply(copy);
  for (size_t i = 0; i < op.results.size(); ++i) {
    copy.results[i] = twin_of(kernel, op.results[i]);
    set(op.results[i], copy.results[i]);
  }
  return copy;
}

Value twin_of(ir::Kernel& kernel, Value value) { return kernel.add_value(kernel.type(value), kernel.name_of(value)); }

std::optional<Value> mask_of(const Op& op) {
  size_t index = op.operands.size();
  if (op.opcode == Opcode::Load) index = 1;
  if (op.opcode == Opcode::Store || op.opcode == Opcode::Atomic) index = 2;
  if (op.opcode == Opcode::AsyncCopy) index = 3;
  return index < op.operands.size() ? std::optional(op.operands[index]) : std::nullopt;
}

std::optional<Value> pointer_of(const Op& op) {
  switch (op.opcode) {
    case Opcode::Load:
    case Opcode::Store:
    case Opcode::Atomic:
    case Opcode::AtomicCas: return op.operands[0];
    case Opcode::AsyncCopy: return op.operands[2];
    default: return std::nullopt;
  }
}

}  // namespace tilescope::passes
