#pragma once

#include <string>

namespace tilescope::toolchain {

/// NVRTC has no C or C++ library, yet most kernels include <stdint.h>, <cfloat> and the like. Writes into `folder`
/// stand-ins for those that device code can use, made of what NVRTC has built in and of <cuda/std/...>.
void write_standard_headers(const std::string& folder);

}  // namespace tilescope::toolchain
