#pragma once

#include <span>
#include <vector>

#include "compiler/interpreter/marks.h"
#include "compiler/ir/kernel.h"

namespace tilescope::interpreter {

/// A value of a running program, in row-major order.
struct SeenTile {
  const ir::Type* type;
  std::span<const Word> words;  ///< Of a pointer, what `Interpreter::locate` takes.
  std::span<const Word> marks;  ///< Empty if no element has one.

  /// Not for pointers. 64-bit integers may be rounded.
  double number(size_t i) const {
    if (is_float(type->dtype)) return as_real(words[i]);
    return type->dtype == DType::U64 ? static_cast<double>(words[i]) : static_cast<double>(as_signed(words[i]));
  }
  bool is_undefined(size_t i) const { return !marks.empty() && Mark::of(marks[i]).undefined != 0; }
};

/// Valid only during the call that is given it.
struct SeenOp {
  const ir::Op& op;
  std::vector<SeenTile> operands;
  std::vector<SeenTile> results;
  std::span<const int64_t> iterations;  ///< Of the loops that are under way, outermost first, counted from 0.
  std::span<const Word> addresses;      ///< Of an access, for each element of its tile.
  std::span<const Word> mask;           ///< Likewise: 1 or 0. Empty stands for all ones.
};

/// Follows a program op by op. It sees nothing inside the combiner of a reduction or scan.
class Watcher {
 public:
  virtual ~Watcher() = default;

  /// A loop or an `if` is told of after the ops in it.
  virtual void ran(const SeenOp& seen) = 0;
  /// At the start of each iteration, with the region's arguments as the results and no operands. Also at the start of
  /// a program, with the kernel's parameters and an op that is a yield.
  virtual void entered(const SeenOp& /*loop*/) {}
};

}  // namespace tilescope::interpreter
