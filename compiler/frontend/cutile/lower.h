#pragma once

#include "compiler/frontend/triton/lower.h"

namespace tilescope::cutile {

/// Specialises a `@ct.kernel` function for `launch.args`, as cuTile would, and lowers it to tile IR with its helpers
/// inlined. Fails as triton::lower_kernel does.
triton::Lowered lower_kernel(const python::Function& function, const Launch& launch);

/// cuTile leaves the number of warps to its compiler. This is `num_worker_warps` if the launch or the decorator gives
/// it for the target `sm`, and else follows from the kernel's largest tiles.
int choose_warps(const python::Function& function, const Launch& launch, const ir::Kernel& kernel, int sm);

}  // namespace tilescope::cutile
