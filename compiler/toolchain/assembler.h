#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/cache/cache.h"
#include "compiler/toolchain/tools.h"
#include "core/binary.h"
#include "core/launch.h"
#include "core/listing.h"

namespace tilescope::toolchain {

struct AssemblyOptions {
  std::string arch;   ///< As ptxas spells it: "sm_90a".
  std::string entry;  ///< The kernel whose resources are wanted; "" for the first.
  std::vector<std::string> flags;
  std::optional<int> driver_version;  ///< Only makes the cure of a mismatch fit this machine.
};

struct Assembly {
  std::string cubin;
  Resources resources;  ///< Shared memory counts only what the PTX declares with a size.
  std::vector<Diagnostic> warnings;
  bool cached = false;
};

/// What a launch's options mean to ptxas.
std::vector<std::string> ptxas_flags_of(const CompileOptions& options);

/// Runs ptxas on the text of the listing, whose lines place its complaints in the source. Throws InputError for PTX or
/// flags that it refuses, and MachineError if it is too old for them.
Assembly assemble(const Tool& ptxas, const Listing& ptx, const AssemblyOptions& options,
                  const cache::Cache& cache = {});

/// Reads one kernel's part of the output of `ptxas -v`.
Resources parse_resources(std::string_view log, std::string_view entry = {});

/// The number in the `.version` directive, 87 for 8.7; or 0.
int ptx_version_of(const Listing& ptx);

}  // namespace tilescope::toolchain
