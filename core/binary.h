#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/dtype.h"

namespace tilescope {

/// Global memory that the launcher provides and the source never names. With no bytes, the pointer is null.
struct Scratch {
  int64_t bytes_per_block = 0;
  int alignment = 1;

  bool operator==(const Scratch&) const = default;
};

/// A CUtensorMap, passed by value, that describes the parameter's tensor with its own shape and strides.
struct TensorMap {
  std::vector<int64_t> box;  ///< The extents that one copy moves, outermost first.
  int swizzle_bytes = 0;     ///< 0, 32, 64 or 128.
  int data_type = 0;         ///< A CUtensorMapDataType.
  bool fill_with_nan = false;

  bool operator==(const TensorMap&) const = default;
};

/// One parameter that the compiled kernel really takes, bound to its value in the launch.
/// Constexprs and specialised-away arguments have none; tuples and descriptors have several.
struct AbiParameter {
  std::string name;
  DType dtype = DType::I32;  ///< For a pointer, its element. A bool scalar is passed as one byte.
  bool pointer = false;
  std::string tensor;              ///< Pointers: the launch tensor (see `tensors_of`) whose first element is passed.
  uint64_t bits = 0;               ///< Scalars: the value, in the low bytes.
  int divisor = 1;                 ///< The code assumes that the value, or the address in bytes, is a multiple of this.
  std::optional<Scratch> scratch;  ///< A pointer with no tensor.
  std::optional<TensorMap> tensor_map;  ///< Not a pointer, but with a tensor.
  /// With `pointer` and no tensor: values in global memory, 8 bytes each. Else the members of a structure passed by
  /// value.
  std::vector<AbiParameter> table;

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
  std::optional<std::array<int, 3>> block;  ///< The block's extents, where they are not (threads, 1, 1).
  /// The blocks that make up one program of the launch's grid, and are launched as one cluster.
  std::array<int, 3> cluster{1, 1, 1};
  bool cooperative = false;

  bool operator==(const Binary&) const = default;
};

}  // namespace tilescope
