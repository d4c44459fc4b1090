#pragma once

#include <set>

#include "compiler/passes/aliasing.h"
#include "compiler/passes/loops.h"

namespace tilescope::passes {

/// The storages that must not be read early, since `block` writes them or may wait for another program that does.
Storages unsafe_to_prefetch(const ir::Block& block, const Dataflow& dataflow, const ValueTable<Storages>& storages);

/// Where a pipeline fetches for a later turn: after the first dot, where the tensor cores hide the arithmetic; but
/// with two stages the very next turn needs the tiles, so they cannot wait.
OpIterator refill_point(ir::Block& body, int stages);

/// The state of a LoopSlice at the start of one turn.
struct Turn {
  ir::Value index;
  ir::Value exists;  ///< Whether the loop gets that far.
  ir::Value is_due;  ///< Whether it gets that far or ends just there.
  std::vector<ir::Value> carried;
};

/// The part of a for's body that computes some addresses, and so can run turns ahead of the rest.
class LoopSlice {
 public:
  LoopSlice(ir::Kernel& kernel, ir::Op& loop);

  /// Changes nothing, and is false, if the values depend on anything but cheap arithmetic, such as an earlier load.
  bool include(std::vector<ir::Value> values);
  /// The values from outside the loop that the slice and the loop's bounds use.
  std::vector<ir::Value> inputs() const;

  // `outside` replaces those inputs.
  Turn first(ir::Builder& build, const Substitution& outside = {}) const;
  /// Copies the slice for one turn, and gives what stands for each of its values there.
  Substitution replay(ir::Builder& build, const Turn& turn, Substitution outside = {}) const;
  Turn next(ir::Builder& build, const Turn& turn, const Substitution& replayed) const;

  /// The turn that the body itself is in.
  Turn current(ir::Builder& build) const;
  /// Makes the loop carry a turn, and gives its block arguments.
  Turn carry(const Turn& initial) const;
  void set_next(const Turn& arguments, const Turn& next) const;

 private:
  ir::Value precedes_stop(ir::Builder& build, ir::Value index, const Substitution& outside) const;

  ir::Kernel& kernel_;
  ir::Op& loop_;
  std::unordered_map<ir::Value, const ir::Op*> definitions_;
  std::set<const ir::Op*> ops_;
  std::set<size_t> carried_;
  std::set<ir::Value> inputs_;
};

}  // namespace tilescope::passes
