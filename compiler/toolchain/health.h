#pragma once

#include <optional>
#include <string>

#include "compiler/toolchain/catalog.h"
#include "core/target.h"

namespace tilescope::toolchain {

/// What the code is to run on, as far as this machine has it.
struct Machine {
  std::optional<int> driver_version;  ///< 13000 for CUDA 13.0.
  std::optional<Target> gpu;
};

/// Says what a part would assemble with, without compiling or importing anything. Throws MachineError, with the cure,
/// if it is broken, cannot build for the GPU, or makes cubins that the driver does not load.
std::string check_part(const Part& part, const Machine& machine);

}  // namespace tilescope::toolchain
