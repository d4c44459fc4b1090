#pragma once

#include <cstdint>
#include <string>

#include "core/tensor.h"

// Where a byte lies, seen from a tensor. Bytes count from the start of its storage, and may be negative.

namespace tilescope::profiler {

struct ByteSpan {
  int64_t lowest = 0;
  int64_t end = 0;
  bool is_dense = true;  ///< Every byte of it belongs to an element.
};
ByteSpan span_of(const Tensor& tensor);

/// How many bytes lie between `byte` and the tensor's span; 0 within it.
int64_t distance_from(const Tensor& tensor, int64_t byte);

/// "x[3, 17]".
std::string describe_element(const Tensor& tensor, int64_t index);

/// "1 element past the end of 'x'", "4 elements before the start of 'x'", "in a gap of 'x', 2 elements past x[3, 17]"
/// or "in x[3, 17]".
std::string describe_place(const Tensor& tensor, int64_t byte);

}  // namespace tilescope::profiler
