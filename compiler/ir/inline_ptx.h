#pragma once

// How the elements of an asm op's values meet the registers that its text calls $0, $1 and so on.

#include "compiler/ir/kernel.h"

namespace tilescope::ir {

struct AsmRegister {
  Value value{};
  bool is_result = false;
  int first = 0;  ///< Among the `pack` elements of one run. It takes the lowest bits.
  int count = 1;
  char letter = 'r';  ///< b, h, r, l, f or d, as in CUDA's constraints.
  int tied_to = -1;   ///< For an argument that arrives in a result's register.

  int bits() const;
};

/// One for each constraint. Throws an InputError at the op if the constraints or the text do not fit its values.
std::vector<AsmRegister> asm_registers(const Kernel& kernel, const Op& op);

/// The coarsest float format whose precision the text may compute with.
DType coarsest_format(const Op& op);

}  // namespace tilescope::ir
