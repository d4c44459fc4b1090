#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/toolchain/tools.h"
#include "core/binary.h"
#include "core/launch.h"
#include "core/listing.h"

namespace tilescope::toolchain {

struct Assembly {
  std::string cubin;
  Resources resources;  ///< Shared memory counts only what the PTX declares with a size.
  std::vector<Diagnostic> warnings;
};

/// Runs ptxas on the text of the listing, whose lines place its complaints in the source. Throws InputError for PTX or
/// flags that it refuses, and MachineError if it is too old for them.
Assembly assemble(const Tool& ptxas, const Listing& ptx, const Target& target, const CompileOptions& options);

/// Runs nvdisasm on a cubin that `assemble` made from `ptx`. Throws MachineError if it cannot read it.
Listing disassemble(const Tool& nvdisasm, std::string_view cubin, const Listing& ptx);

/// Reads the output of `ptxas -v` for a module with one kernel.
Resources parse_resources(std::string_view log);

}  // namespace tilescope::toolchain
