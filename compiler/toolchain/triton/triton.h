#pragma once

#include "compiler/toolchain/build.h"

namespace tilescope::toolchain {

/// Builds with an installed Triton, 3.0 or newer, which runs the parts of the user's script that the kernel needs
/// (docs/front-ends.md). The stages are ttir, ttgir, llvm and ptx.
void build_with_triton(const BuildRequest& request, Build& build);

}  // namespace tilescope::toolchain
