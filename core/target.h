#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tilescope {

/// A GPU architecture that code can be built for.
struct Target {
  int sm = 0;                ///< 90 for sm_90.
  int max_shared_bytes = 0;  ///< For one block, after opting in.
  int min_ptx_version = 0;   ///< 80 for PTX ISA 8.0.

  /// "sm_90".
  std::string name() const;
  /// What the code is really built for: from Hopper on, the chip's own instruction set, such as "sm_90a".
  std::string chip_name() const;

  bool has_fp8() const { return sm >= 89; }
  bool has_bf16_atomics() const { return sm >= 90; }
};

std::span<const Target> known_targets();

/// Reads "sm_90", "sm_90a", "sm90" or "90". Throws InputError, listing the known targets, for any other.
Target parse_target(std::string_view name);

}  // namespace tilescope
