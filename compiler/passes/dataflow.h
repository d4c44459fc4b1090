#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "compiler/ir/kernel.h"

namespace tilescope::passes {

using OpIterator = std::list<ir::Op>::iterator;

/// A fact for each value of a kernel, default-constructed until it is set.
template <typename Fact>
class ValueTable {
 public:
  Fact& operator[](ir::Value value) {
    if (ir::index_of(value) >= facts_.size()) facts_.resize(ir::index_of(value) + 1);
    return facts_[ir::index_of(value)];
  }
  const Fact& operator[](ir::Value value) const {
    static const Fact unset{};
    return ir::index_of(value) < facts_.size() ? facts_[ir::index_of(value)] : unset;
  }

 private:
  std::deque<Fact> facts_;  // Growing it leaves references valid.
};

/// One value's way through a for, while or if. `targets` are the block arguments and the result that stand for it;
/// `sources` are the operands that feed them: the initial value and the yielded ones.
struct Channel {
  std::vector<ir::Value> targets;
  std::vector<ir::Value*> sources;
};

/// One for each result of a for, while or if; none for any other op.
std::vector<Channel> channels_of(ir::Op& op);

/// Removes result `index` of a for, while or if, with its block arguments and operands.
void erase_channel(ir::Op& op, size_t index);

/// The operands of a for before its initial values: start, stop and step.
constexpr size_t kLoopBounds = 3;

/// Where each value is defined and used, as of construction.
class Dataflow {
 public:
  explicit Dataflow(ir::Kernel& kernel);

  /// Null for a block argument.
  ir::Op* definition(ir::Value value) const { return definitions_[value]; }
  const std::vector<ir::Op*>& users(ir::Value value) const { return users_[value]; }

  std::optional<int64_t> integer_constant(ir::Value value) const;
  /// Whether it is a constant with no bit set.
  bool is_zero(ir::Value value) const;

  /// Whether `value` becomes one of the first `operands` operands of a dot through shaping and elementwise ops alone.
  bool feeds_dot(ir::Value value, size_t operands) const;

  /// The ring that a dot's operand is a view of, if it is one.
  std::optional<ir::Value> viewed_ring(ir::Value operand) const;

  /// Records an op made since construction as a definition.
  void define(ir::Op& op);

 private:
  ValueTable<ir::Op*> definitions_;
  ValueTable<std::vector<ir::Op*>> users_;
};

/// Old values to the ones that take their place.
class Substitution {
 public:
  void set(ir::Value from, ir::Value to) { replacements_[from] = to; }
  ir::Value operator()(ir::Value value) const;

  /// Replaces the operands of `op` itself, not those in its regions.
  void apply(ir::Op& op) const;
  /// A copy of an op without regions, on the replaced operands. Its new results replace the old ones from now on.
  ir::Op clone(ir::Kernel& kernel, const ir::Op& op);

 private:
  std::unordered_map<ir::Value, ir::Value> replacements_;
};

/// A new value with the type and name of `value`.
ir::Value twin_of(ir::Kernel& kernel, ir::Value value);

/// Whether the op's result stands for shared memory, which then lasts for as long as that is used.
inline bool keeps_shared_memory(const ir::Op& op) {
  return op.opcode == ir::Opcode::SharedRing || op.opcode == ir::Opcode::Signals || op.opcode == ir::Opcode::TensorMap;
}

/// The mask of a load, store, atomic or asynchronous copy.
std::optional<ir::Value> mask_of(const ir::Op& op);

/// The pointer of a load, store, atomic or asynchronous copy; none for other ops.
std::optional<ir::Value> pointer_of(const ir::Op& op);

}  // namespace tilescope::passes
