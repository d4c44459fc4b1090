#pragma once

#include <optional>

#include "app/jobs/causes/precision_loss.h"

namespace tilescope::jobs {

/// The tile IR holds a constant such as 0.999 already rounded, so the float64 run shares that error, and it looks like
/// a difference of logic. Names the constant that weighs most, if such roundings can move the element by `distance`.
std::optional<PrecisionLoss> find_rounded_constant(const Replay& replay, double distance);

}  // namespace tilescope::jobs
