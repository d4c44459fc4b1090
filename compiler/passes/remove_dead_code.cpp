#include <unordered_set>

#include "compiler/passes/passes.h"

namespace tilescope::passes {
namespace {

using ir::Op;
using ir::Opcode;
using ir::Value;

bool has_effect(const Op& op) {
  switch (op.opcode) {
    case Opcode::Convert:
    case Opcode::SharedRing:
    case Opcode::SharedLoad:
    case Opcode::SharedView:
    case Opcode::TensorMap: return false;
    case Opcode::While:  // It may be waiting for another program, or never end.
      return true;
    default:
      return class_of(op.opcode) == ir::OpClass::Write || class_of(op.opcode) == ir::OpClass::Effect ||
             class_of(op.opcode) == ir::OpClass::Lowered || op.has(ir::Attr::Volatile);
  }
}

class Liveness {
 public:
  explicit Liveness(ir::Kernel& kernel) {
    index(kernel.body, nullptr);
    ir::walk(kernel.body, [&](Op& op) {
      if (has_effect(op)) keep(&op);
    });
    while (!pending_.empty()) {
      const Value value = pending_.back();
      pending_.pop_back();
      keep(owners_[value]);
      for (Value linked : linked_[value]) need(linked);
    }
  }

  void sweep(ir::Block& block) const {
    block.ops.remove_if([&](const Op& op) { return op.opcode != Opcode::Yield && !kept_.contains(&op); });
    for (Op& op : block.ops) {
      for (size_t i = channels_of(op).size(); i-- > 0;) {
        if (!needed_.contains(op.results[i])) erase_channel(op, i);
      }
      for (ir::Block& region : op.regions) sweep(region);
    }
  }

 private:
  void index(ir::Block& block, Op* parent) {
    for (Value argument : block.arguments) owners_[argument] = parent;
    for (Op& op : block.ops) {
      parents_[&op] = parent;
      for (Value result : op.results) owners_[result] = &op;
      for (const Channel& channel : channels_of(op)) {
        for (Value target : channel.targets) {
          linked_[target] = channel.targets;
          for (const Value* source : channel.sources) linked_[target].push_back(*source);
        }
      }
      for (ir::Block& region : op.regions) index(region, &op);
    }
  }

  void need(Value value) {
    if (needed_.insert(value).second) pending_.push_back(value);
  }

  /// Needs all that `op` reads, except what only passes through its channels.
  void keep(Op* op) {
    if (op == nullptr || !kept_.insert(op).second) return;
    keep(parents_[op]);
    size_t operands = op->operands.size();
    if (op->opcode == Opcode::For) operands = kLoopBounds;
    if (op->opcode == Opcode::While) operands = 0;
    for (size_t i = 0; i < operands; ++i) need(op->operands[i]);
    if (op->opcode == Opcode::While || op->opcode == Opcode::Reduce || op->opcode == Opcode::Scan) {
      for (Value yielded : op->regions[0].yielded()) need(yielded);
    }
  }

  ValueTable<Op*> owners_;
  ValueTable<std::vector<Value>> linked_;
  std::unordered_map<const Op*, Op*> parents_;
  std::unordered_set<const Op*> kept_;
  std::unordered_set<Value> needed_;
  std::vector<Value> pending_;
};

}  // namespace

void remove_dead_code(ir::Kernel& kernel) { Liveness(kernel).sweep(kernel.body); }

}  // namespace tilescope::passes
