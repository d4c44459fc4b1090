#pragma once

#include <optional>

#include "app/jobs/causes/replay.h"

namespace tilescope::jobs {

/// A `false-hint` at the first `multiple_of`, `max_contiguous` or `max_constancy` that does not hold in the replay.
/// Correct kernels have them on lanes that they mask off, so it matters only once a GPU's result is wrong.
std::optional<Diagnostic> find_false_hint(const Replay& replay);

}  // namespace tilescope::jobs
