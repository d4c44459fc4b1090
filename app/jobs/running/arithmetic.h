#pragma once

#include <optional>

#include "compiler/interpreter/numerics.h"
#include "compiler/ir/kernel.h"
#include "core/tensor.h"
#include "profiler/tolerance.h"

namespace tilescope::jobs {

/// The arithmetic behind an output, from the tile IR and from what the interpreter saw on the way to that output.
/// Either may be missing: the tensors' dtypes and extents then stand in.
profiler::Arithmetic describe_arithmetic(const ir::Kernel* kernel, const std::optional<interpreter::Numerics>& seen,
                                         const TensorSet& tensors, const Tensor& output);

}  // namespace tilescope::jobs
