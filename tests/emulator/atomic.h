#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tests/emulator/global_memory.h"
#include "tests/emulator/operation.h"

namespace tilescope::emulator {

/// An `atom` or `red` statement on global memory. Its operands are indices of registers.
struct Atomic {
  std::string verb;
  DType dtype = DType::U32;
  int packed = 1;               ///< The elements in a register.
  std::vector<size_t> results;  ///< None for `red`.
  size_t address = 0;
  std::vector<size_t> values;
  size_t replacement = 0;  ///< Of cas.

  /// Takes the modifiers after "atom" or "red" from `name`. Returns nothing for a form that the ISA does not have.
  static std::optional<Atomic> parse(Mnemonic& name, bool returns, const std::vector<size_t>& operands);

  void run(GlobalMemory& global, std::span<uint64_t> registers) const;
};

}  // namespace tilescope::emulator
