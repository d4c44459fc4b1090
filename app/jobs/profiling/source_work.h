#pragma once

#include "compiler/ir/kernel.h"
#include "core/binary.h"
#include "core/profile/profile.h"
#include "core/tensor.h"

namespace tilescope::jobs {

/// The arithmetic that a launch's source asks for, and the bytes of its tensors that it must move at least. Both are
/// scaled up from a sample of the programs, interpreted on `inputs`, which end as they were. Throws InputError.
Work count_work(const ir::Kernel& kernel, const Abi& abi, const std::array<int64_t, 3>& grid, TensorSet& inputs);

}  // namespace tilescope::jobs
