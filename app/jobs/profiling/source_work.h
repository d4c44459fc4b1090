#pragma once

#include "compiler/ir/kernel.h"
#include "core/profile/profile.h"
#include "core/report.h"
#include "core/tensor.h"

namespace tilescope::jobs {

/// The arithmetic that a launch's source asks for, and the bytes of its tensors that it must move at least. Both are
/// scaled up from a sample of the programs, interpreted on `inputs`, which end as they were. Throws InputError.
Work count_work(const ir::Kernel& kernel, const Report& build, TensorSet& inputs);

}  // namespace tilescope::jobs
