#pragma once

#include <string>
#include <vector>

#include "compiler/toolchain/files/kernel_entry.h"

namespace tilescope::toolchain {

struct PtxModule {
  std::string arch;  ///< Its `.target`: "sm_90a". "" if it has none.
  std::vector<KernelEntry> entries;
};

/// Reads the declarations of PTX, and leaves the finding of its faults to ptxas. An entry's position is the source of
/// its line.
PtxModule read_ptx(const Listing& ptx);

}  // namespace tilescope::toolchain
