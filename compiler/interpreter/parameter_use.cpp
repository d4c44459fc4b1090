#include "compiler/interpreter/parameter_use.h"

#include <algorithm>
#include <span>

#include "compiler/ir/predicates.h"

namespace tilescope::interpreter {
namespace {

using ir::Opcode;
using ir::Value;

/// For each value, the values that an address in it may pass to.
class AddressFlow {
 public:
  explicit AddressFlow(const ir::Kernel& kernel) : successors_(kernel.value_count()) {
    ir::walk(kernel.body, [this](const ir::Op& op) { add(op); });
  }

  std::vector<bool> reached_from(Value start) const {
    std::vector<bool> reached(successors_.size());
    for (std::vector<Value> pending{start}; !pending.empty();) {
      const size_t index = ir::index_of(pending.back());
      pending.pop_back();
      if (reached[index]) continue;
      reached[index] = true;
      pending.insert(pending.end(), successors_[index].begin(), successors_[index].end());
    }
    return reached;
  }

 private:
  using Values = std::span<const Value>;

  void pairwise(Values from, Values to) {
    for (size_t i = 0; i < from.size(); ++i) successors_[ir::index_of(from[i])].push_back(to[i]);
  }

  void each_to_each(Values from, Values to) {
    for (Value source : from) {
      for (Value target : to) successors_[ir::index_of(source)].push_back(target);
    }
  }

  void add_loop(const ir::Op& op, Values initial, Values carried) {
    for (Values from : {initial, Values(op.regions.back().yielded())}) {
      pairwise(from, carried);
      pairwise(from, op.results);
    }
  }

  void add(const ir::Op& op) {
    const Values operands = op.operands;
    switch (op.opcode) {
      case Opcode::For: return add_loop(op, operands.subspan(3), Values(op.regions[0].arguments).subspan(1));
      case Opcode::While:
        for (const ir::Block& region : op.regions) add_loop(op, operands, region.arguments);
        return;
      case Opcode::If:
        for (const ir::Block& region : op.regions) pairwise(region.yielded(), op.results);
        return;
      case Opcode::AddPtr: return each_to_each(operands.first(1), op.results);
      default:
        // Integers count too, as an address may be cast to one and back.
        if (ir::is_pure(op.opcode) && !ir::is_comparison(op.opcode)) each_to_each(operands, op.results);
    }
  }

  std::vector<std::vector<Value>> successors_;
};

/// By the instructions that the text names, whichever of its addresses they are given.
void add_asm_use(const ir::Op& op, ParameterUse& use) {
  const std::string_view text = op.text(ir::Attr::Text);
  const auto names = [&](std::string_view verb) { return text.find(verb) != std::string_view::npos; };
  const bool atomic = names("atom.") || names("red.global") || names("red.re") || names("red.add");
  const bool writes = atomic || names("st.");
  if (writes && !use.written) use.store = op.loc;
  use.atomic |= atomic;
  use.read |= atomic || names("ld.");
  use.written |= writes;
}

}  // namespace

std::vector<ParameterUse> parameter_uses(const ir::Kernel& kernel) {
  const AddressFlow flow(kernel);
  std::vector<bool> is_zero(kernel.value_count());
  ir::walk(kernel.body, [&](const ir::Op& op) {
    if (op.opcode != Opcode::Constant) return;
    is_zero[ir::index_of(op.result())] = *op.find(ir::Attr::Value) == ir::AttrValue(int64_t{0});
  });
  std::vector<ParameterUse> uses;
  for (Value parameter : kernel.body.arguments) {
    ParameterUse& use = uses.emplace_back();
    if (!kernel.type(parameter).pointer) continue;
    const std::vector<bool> reached = flow.reached_from(parameter);
    ir::walk(kernel.body, [&](const ir::Op& op) {
      if (op.opcode == Opcode::ImpureAsm &&
          std::ranges::any_of(op.operands, [&](Value operand) { return reached[ir::index_of(operand)]; })) {
        add_asm_use(op, use);
      }
      const ir::OpClass kind = ir::class_of(op.opcode);
      if (kind != ir::OpClass::Read && kind != ir::OpClass::Write) return;
      if (op.operands.empty() || !reached[ir::index_of(op.operands.front())]) return;
      // This is how an atomic load is written.
      if (op.text(ir::Attr::Kind) == "or" && is_zero[ir::index_of(op.operands[1])]) {
        use.read = true;
        return;
      }
      use.atomic |= is_atomic(op);
      use.read |= kind == ir::OpClass::Read || use.atomic;
      if (kind == ir::OpClass::Write && !use.written) use.store = op.loc;
      use.written |= kind == ir::OpClass::Write;
    });
  }
  return uses;
}

}  // namespace tilescope::interpreter
