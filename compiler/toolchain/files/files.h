#pragma once

#include <string>

#include "compiler/toolchain/build.h"

namespace tilescope::toolchain {

/// Opens PTX or a cubin as it is. `binary.arch` is the file's own where it cannot be built for another target.
/// LLVM IR needs the code generator first: see app/jobs/llvm_file.h.
void build_from_file(const BuildRequest& request, Build& build);

/// The text of a file: the unsaved one, if the request has it. Throws InputError.
std::string read_source(const BuildRequest& request, const std::string& path);

/// Starts a build from the request's launch, with its ptxas and flags.
void start_build(const BuildRequest& request, Build& build);

}  // namespace tilescope::toolchain
