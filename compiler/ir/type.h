#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/dtype.h"

namespace tilescope::ir {

/// Every extent is a power of two. A scalar has none.
using Shape = std::vector<int64_t>;

/// A scalar or a tile, of numbers or of pointers to global memory.
struct Type {
  DType dtype = DType::I32;
  Shape shape;
  bool pointer = false;

  bool is_scalar() const { return shape.empty(); }
  int rank() const { return static_cast<int>(shape.size()); }
  int64_t element_count() const;
  /// The bytes that one element of the value itself takes: 8 for a pointer.
  int element_bytes() const { return pointer ? 8 : byte_size(dtype); }

  Type with_shape(Shape other) const { return {dtype, std::move(other), pointer}; }
  /// The same shape, holding numbers of `other`.
  Type with_dtype(DType other) const { return {other, shape, false}; }

  bool operator==(const Type&) const = default;
};

/// "f32", "*f16", "i32[128,64]", "*f16[128]".
std::string to_string(const Type& type);

}  // namespace tilescope::ir
