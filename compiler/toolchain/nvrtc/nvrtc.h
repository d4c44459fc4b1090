#pragma once

#include "compiler/toolchain/build.h"

namespace tilescope::toolchain {

/// Compiles CUDA C++ with the request's NVRTC, in a process of its own. Unless the toolchain names a ptxas, the cubin
/// is the one that NVRTC's built-in assembler makes.
void build_with_nvrtc(const BuildRequest& request, Build& build);

}  // namespace tilescope::toolchain
