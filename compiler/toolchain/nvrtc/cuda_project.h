#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/toolchain/build.h"
#include "compiler/toolchain/nvrtc/cuda_source.h"
#include "compiler/toolchain/nvrtc/nvrtc_process.h"
#include "core/file.h"

namespace tilescope::toolchain {

/// A CUDA C++ source with its headers and flags, as NVRTC must be given them.
struct CudaProject {
  NvrtcJob job;  ///< All but the target, the options of the assembler and the name expression.
  std::vector<KernelDefinition> kernels;
  /// The other NVRTC whose CUDA headers are used unless this one has its own, or "".
  std::string borrowed_headers;
  /// NVRTC reads headers from the disk, so with an unsaved one the user's files are copied here.
  std::unique_ptr<TemporaryDirectory> copies;
  std::unique_ptr<TemporaryDirectory> standard_headers;
};

/// Adds the user's files to the build's sources and dependencies. Throws InputError for flags that cannot be used.
CudaProject read_cuda_project(const BuildRequest& request, Build& build);

}  // namespace tilescope::toolchain
