#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/toolchain/files/kernel_entry.h"

namespace tilescope::toolchain {

struct Cubin {
  std::string arch;           ///< "sm_90a".
  std::string ptxas_version;  ///< "13.0.88", only "12.1" in older cubins, or "".
  std::vector<KernelEntry> entries;
  std::vector<Resources> resources;  ///< For each entry. Shared memory is the static part.
  /// Older cubins do not tell spills from stores to local arrays: both are counted.
  bool marks_spills = false;
  /// What a build with line information holds: the PTX with empty lines for its comments and .loc directives.
  std::optional<Listing> ptx;

  const Resources& resources_of(std::string_view symbol) const;
};

/// Throws InputError, placed in `file`, for anything but a whole cubin.
Cubin read_cubin(std::string_view bytes, const std::string& file);

}  // namespace tilescope::toolchain
