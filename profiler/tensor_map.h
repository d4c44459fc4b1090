#pragma once

#include "core/binary.h"
#include "profiler/gpu_context.h"

namespace tilescope::profiler {

/// The descriptor through which the copy engine (TMA) reads and writes `tensor`, whose first element is at `address`.
/// Throws InputError with code `descriptor`, placed at the tensor, for a layout that the hardware cannot describe.
cuda::EncodedTensorMap encode_tensor_map(const GpuContext& context, const TensorMap& map, const Tensor& tensor,
                                         cuda::Address address);

}  // namespace tilescope::profiler
