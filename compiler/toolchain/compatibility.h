#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compiler/toolchain/tools.h"
#include "core/diagnostic.h"
#include "core/target.h"

// Which PTX each ptxas takes, and which cubins each driver and GPU loads (docs/toolchains.md).
//
// An `arch` is spelt as ptxas has it: "sm_89", "sm_90a", "sm_100f". A PTX version is 87 for ISA 8.7, and a driver's is
// 13000 for CUDA 13.0. Each `why` gives nothing if the pair works, and else a message for the code
// "toolchain-mismatch": the cause, a semicolon, and a cure that names an installed or installable version.

namespace tilescope::toolchain {

struct AssemblerChoice {
  Tool ptxas;
  /// A note if the driver changed the choice; a warning if no ptxas here makes cubins that the driver loads.
  std::optional<Diagnostic> note;
};

/// The assembler for PTX whose front end has none of its own: the first that takes the arch and the PTX version (0 for
/// any) and whose cubins the driver loads. Toolkits come first, in the order of tools.h, then the newest of the others.
/// Throws MachineError if none takes the PTX.
AssemblerChoice choose_assembler(std::string_view arch, int ptx_version, std::optional<int> driver_version);

/// For the embedded compiler, which writes whatever PTX version the assembler reads.
AssemblerChoice choose_assembler(const Target& target, std::optional<int> driver_version);

/// `ptx_version` may be 0 for any. With a driver, the cure is a ptxas whose cubins that loads, if there is one.
std::optional<std::string> why_ptxas_refuses(const Tool& ptxas, std::string_view arch, int ptx_version,
                                             std::optional<int> driver_version = {});

/// For a cubin that the ptxas of `ptxas_version` ("13.0.88") made for `arch`.
std::optional<std::string> why_driver_refuses(int driver_version, std::string_view ptxas_version,
                                              std::string_view arch);

/// The release on PyPI nearest to `near` that knows the arch and whose cubins the driver loads: "12.9".
std::optional<std::string> fitting_release(std::string_view arch, std::optional<int> driver_version,
                                           std::string_view near);

/// For a cubin made for `arch`, on a GPU of `gpu_sm`: 90 for sm_90.
std::optional<std::string> why_gpu_refuses(int gpu_sm, std::string_view arch);

}  // namespace tilescope::toolchain
