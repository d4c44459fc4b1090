#pragma once

#include "compiler/toolchain/build.h"

namespace tilescope::toolchain {

/// Opens PTX or a cubin as it is. `binary.arch` is the file's own where it cannot be built for another target.
/// LLVM IR needs the code generator first: see app/jobs/llvm_file.h.
void build_from_file(const BuildRequest& request, Build& build);

}  // namespace tilescope::toolchain
