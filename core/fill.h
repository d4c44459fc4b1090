#pragma once

#include <cstdint>

#include "core/tensor.h"

namespace tilescope {

/// Gives each tensor its `file`, its `init`, or its dtype's default: randn for floats, zeros for integers. A view
/// with neither keeps what its storage's owner put there.
///
/// An element depends only on the seed, the tensor's name and its index: not on strides, threads or other tensors.
/// Throws InputError for a file that is unreadable or does not match its tensor.
void fill_tensors(TensorSet& tensors, uint64_t seed);

}  // namespace tilescope
