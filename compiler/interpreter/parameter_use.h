#pragma once

#include <vector>

#include "compiler/ir/kernel.h"

namespace tilescope::interpreter {

/// What a kernel may do through one parameter, whether or not a given launch does.
struct ParameterUse {
  bool read = false;
  bool written = false;
  /// Updated by an atomic, which both reads and writes. A sample of the programs leaves such a tensor incomplete.
  bool atomic = false;
  ir::Loc store = ir::Loc::Unknown;  ///< The first op in the kernel that writes it.

  bool operator==(const ParameterUse&) const = default;
};

/// One for each parameter, in the order of the Abi.
std::vector<ParameterUse> parameter_uses(const ir::Kernel& kernel);

}  // namespace tilescope::interpreter
