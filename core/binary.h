#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/dtype.h"

namespace tilescope {

/// One parameter that the compiled kernel really takes, bound to its value in the launch.
/// Constexprs and specialised-away arguments have none; tuples and descriptors have several.
struct AbiParameter {
  std::string name;
  DType dtype = DType::I32;  ///< For a pointer, its element. A bool scalar is passed as one byte.
  bool pointer = false;
  std::string tensor;  ///< Pointers: the launch tensor (see `tensors_of`) whose first element is passed.
  uint64_t bits = 0;   ///< Scalars: the value, in the low bytes.
  int divisor = 1;     ///< The code assumes that the value, or the address in bytes, is a multiple of this.

  bool operator==(const AbiParameter&) const = default;
};

using Abi = std::vector<AbiParameter>;

struct Resources {
  int registers = 0;
  int spill_bytes = 0;
  int shared_bytes = 0;

  bool operator==(const Resources&) const = default;
};

/// A kernel that the driver can load and launch.
struct Binary {
  std::string cubin;  ///< Raw bytes.
  std::string entry;
  std::string arch;  ///< "sm_90a".
  int threads = 0;
  int dynamic_shared_bytes = 0;

  bool operator==(const Binary&) const = default;
};

}  // namespace tilescope
