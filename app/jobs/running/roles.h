#pragma once

#include <map>
#include <string>

#include "compiler/ir/kernel.h"
#include "core/binary.h"
#include "core/tensor.h"

namespace tilescope::jobs {

/// What a launch does with one tensor: the launch file's `role`, else what the tile IR shows.
struct TensorRole {
  bool read = false;
  bool written = false;
  bool atomic = false;
  /// Nothing gives it a value and nothing reads its storage, so whatever the kernel does not write is garbage.
  bool blank = false;
  bool observed = false;  ///< Only a launch showed this role, so a stray store may have made it an output.
  SourcePosition store;   ///< The first store to it, else the place that declares it.
};

using TensorRoles = std::map<std::string, TensorRole>;

/// One for each tensor. `kernel` is null where there is no tile IR.
TensorRoles infer_roles(const TensorSet& tensors, const ir::Kernel* kernel, const Abi& abi);

/// Whether a program can see what others did before it, through the result of an atomic or a load of an atomic's
/// target. A sample of such a launch determines nothing.
bool programs_communicate(const ir::Kernel& kernel, const Abi& abi, const TensorSet& tensors);

}  // namespace tilescope::jobs
