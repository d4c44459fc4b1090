#pragma once

#include <string_view>

#include "compiler/cache/cache.h"
#include "compiler/toolchain/tools.h"
#include "core/listing.h"

namespace tilescope::toolchain {

struct Disassembly {
  Listing sass;
  bool cached = false;
};

/// The SASS of the kernel `entry` ("" for all), and of the functions that it calls. Instructions take their source from
/// `ptx`, the text that the cubin was made from. If that has no source lines or is empty, they take it from the cubin's
/// own table, and `ptx` gains the sources of its instructions. Throws MachineError if nvdisasm cannot read the cubin.
Disassembly disassemble(const Tool& nvdisasm, std::string_view cubin, std::string_view entry, Listing& ptx,
                        const cache::Cache& cache = {});

}  // namespace tilescope::toolchain
