#pragma once

#include "compiler/toolchain/build.h"

namespace tilescope::jobs {

/// The front end for a .ll file: our own NVPTX back end, with libdevice if the module calls it.
void build_from_llvm(const toolchain::BuildRequest& request, toolchain::Build& build);

}  // namespace tilescope::jobs
