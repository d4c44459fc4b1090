#pragma once

#include <cstdint>

#include "core/dtype.h"

namespace tilescope::interpreter {

enum class Precision : uint8_t {
  Declared,  ///< Each result is rounded to its dtype, tf32 operands are truncated, and sums are trees.
  /// No float is rounded, not even in memory. A cast to fp8 still saturates, and a bitcast or a cast to an integer
  /// sees its operand rounded to its dtype.
  Float64,
};

/// What stands between the inputs and a value, as a tolerance needs it. The same in either precision.
struct Numerics {
  /// The longest chain of accumulation: a reduction, scan or dot adds its length, and an addition or atomic one.
  int64_t terms = 0;
  DType narrowest = DType::F64;    ///< The coarsest format that anything was rounded to. Loading rounds nothing.
  DType accumulator = DType::F64;  ///< The coarsest format that terms were accumulated in.
  bool rounded = false;            ///< Whether any float was rounded. If not, the value is exact.
  bool tf32 = false;
  bool approximate = false;  ///< A function that a GPU does not round correctly, such as exp, took part.

  /// Keeps the worse of each field.
  void merge(const Numerics& other);
  void round_to(DType dtype);
  void accumulate(DType dtype, int64_t count);

  bool operator==(const Numerics&) const = default;
};

}  // namespace tilescope::interpreter
