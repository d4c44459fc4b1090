#pragma once

#include <vector>

#include "core/binary.h"

namespace tilescope {

/// Whether its `table` is passed by value, member after member.
inline bool is_structure(const AbiParameter& parameter) { return !parameter.pointer && !parameter.table.empty(); }

/// The parameters that the source names.
inline Abi without_scratch(Abi abi) {
  std::erase_if(abi, [](const AbiParameter& parameter) { return parameter.scratch.has_value(); });
  return abi;
}

}  // namespace tilescope
