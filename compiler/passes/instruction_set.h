#pragma once

#include "core/target.h"

namespace tilescope::passes {

/// The optional instructions that both a target and its assembler have. The versions are those of the PTX ISA's notes.
struct InstructionSet {
  bool eviction_hints = false;
  bool fp8_conversions = false;
  bool fp8_mma = false;
  bool integer_to_bf16 = false;
  bool vector_atomics = false;
  bool wgmma = false;
  bool tensor_maps = false;
};

inline InstructionSet instruction_set(const Target& target, int ptx_version) {
  const bool is_hopper = target.sm == 90;
  return {.eviction_hints = ptx_version >= 74,
          .fp8_conversions = target.has_fp8() && (target.sm >= 90 || ptx_version >= 81),
          .fp8_mma = target.has_fp8() && ptx_version >= 84,
          .integer_to_bf16 = target.sm >= 90,
          .vector_atomics = target.sm >= 90 && ptx_version >= 81,
          .wgmma = is_hopper,
          // Assemblers from 8.3 on take them, but put a stride into the map wrongly.
          .tensor_maps = is_hopper && ptx_version >= 86};
}

}  // namespace tilescope::passes
