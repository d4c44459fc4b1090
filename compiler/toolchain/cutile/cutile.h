#pragma once

#include "compiler/toolchain/build.h"

namespace tilescope::toolchain {

/// Compiles a cuTile kernel with the request's cuTile and its tileiras, which executes the script. Unless the toolchain
/// names a ptxas, the cubin is the one that tileiras makes.
void build_with_cutile(const BuildRequest& request, Build& build);

}  // namespace tilescope::toolchain
