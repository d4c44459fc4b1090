#pragma once

#include <unordered_set>

#include "compiler/ir/builder.h"
#include "compiler/passes/dataflow.h"
#include "compiler/passes/polynomial.h"

namespace tilescope::passes {

/// Integers and pointers of one for, as polynomials in the number of its turn, the indices within a tile, and scalars
/// from outside it. Like the axis analysis, it assumes that signed arithmetic on 32 or 64 bits does not overflow.
class AffineAnalysis {
 public:
  // An unknown from 0 up is the index of a scalar.
  static constexpr Polynomial::Unknown kTurn = -1;
  static constexpr Polynomial::Unknown index_along(int axis) { return -3 - axis; }

  /// Holds where `low < high`, or `low <= high` if `inclusive`. That is where `excess` is below zero.
  struct Bound {
    ir::Value low;
    ir::Value high;
    bool inclusive = false;
    Polynomial excess{0};
  };

  AffineAnalysis(const ir::Kernel& kernel, const Dataflow& dataflow, const ir::Op& loop);

  bool is_invariant(ir::Value value) const { return !varying_.contains(value); }

  /// A pointer counts elements.
  std::optional<Polynomial> polynomial(ir::Value value);
  /// For a mask that is nothing but a conjunction of comparisons.
  std::optional<std::vector<Bound>> bounds(ir::Value mask);
  /// How many turns the loop takes, if that is always the same.
  std::optional<int64_t> turns();

  /// The first element in the first turn of a value that has a polynomial, in the source's own arithmetic. `build`
  /// stands before the loop.
  ir::Value first_element(ir::Builder& build, ir::Value value) const;

 private:
  using Indices = std::vector<Polynomial::Unknown>;  ///< For each axis of a value.

  Indices own_indices(ir::Value value) const;
  std::optional<Indices> operand_indices(const ir::Op& shaping, const Indices& result) const;
  std::optional<Polynomial> evaluate(ir::Value value, const Indices& indices);
  std::optional<Polynomial> evaluate_op(const ir::Op& op, const Indices& indices);
  std::optional<Polynomial> evaluate_argument(size_t position, const Indices& indices);
  bool collect_bounds(ir::Value mask, const Indices& indices, std::vector<Bound>& found);

  const ir::Kernel& kernel_;
  const Dataflow& dataflow_;
  const ir::Op& loop_;
  std::unordered_set<ir::Value> varying_;
  /// The carried value whose change in one turn is being worked out.
  std::optional<std::pair<ir::Value, Indices>> stepping_;
  int steps_left_ = 0;
};

}  // namespace tilescope::passes
