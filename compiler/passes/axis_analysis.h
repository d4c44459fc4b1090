#pragma once

#include "compiler/passes/dataflow.h"

namespace tilescope::passes {

/// What is known of a value along one axis. All three are powers of two, and groups start at multiples of their size.
struct AxisFacts {
  int64_t contiguity = 1;    ///< Each group of this many elements counts up by one.
  int64_t divisibility = 1;  ///< The first element of each such group is a multiple of this; bytes for a pointer.
  int64_t constancy = 1;     ///< Each group of this many elements is one value.

  bool operator==(const AxisFacts&) const = default;
};

struct ValueFacts {
  std::vector<AxisFacts> axes;  ///< A scalar has one.
  int64_t unit = 1;             ///< What counting up by one adds: the element's size for a pointer.
  /// Division rounds toward zero, so below zero it breaks groups that it keeps whole above. Subtractions, loads and
  /// negative constants or arguments raise this doubt; as in Triton, a divisor computed at run time does not, unless
  /// the launch has a negative argument.
  bool may_be_negative = false;
  /// Only that trust in a divisor keeps the doubt away.
  bool trusts_divisor = false;
  /// That doubt, or a cast, hid some contiguity, so `multiple_of` may promise it of fewer elements than it seems.
  bool understated = false;

  bool is_surely_not_negative() const { return !may_be_negative && !trusts_divisor; }
  /// What divides the elements at multiples of `step` along `axis`.
  int64_t divisor_at(size_t axis, int64_t step) const;
  /// What divides every element.
  int64_t divisor() const;

  bool operator==(const ValueFacts&) const = default;
};

/// Contiguity, divisibility and constancy of every value, through loops and branches. Like Triton, it assumes that
/// signed arithmetic on 32 or 64 bits does not overflow, within a contiguous group or on its way to `//` or `%`.
ValueTable<ValueFacts> analyze_axes(ir::Kernel& kernel);

}  // namespace tilescope::passes
