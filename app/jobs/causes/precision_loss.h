#pragma once

#include <optional>
#include <string>

#include "app/jobs/causes/replay.h"

namespace tilescope::jobs {

/// The op that costs an output most of its precision.
struct PrecisionLoss {
  enum class Kind {
    Rounding,     ///< One rounding to `format`.
    Range,        ///< Its results are too large or too small for `format`.
    Accumulator,  ///< Many roundings of one sum.
    Tf32,
    Cancellation,  ///< A difference of nearly equal values, which an earlier op had rounded.
    Magnifier,     ///< Likewise a function that is steep there.
    VanishingSum,  ///< Likewise a reduction or dot, which no other order of the arithmetic would help.
  };

  Kind kind;
  ir::Loc loc;
  DType format;
  std::string cause;  ///< "this dot cuts its f32 operands to tf32's 10 bits".
  std::string cure;
};

/// Runs the replay in float64 with some ops rounding as declared, halving them until one is left, then looks for what
/// magnifies that op's error. Nothing if no rounding changes the output.
std::optional<PrecisionLoss> find_precision_loss(const Replay& replay);

}  // namespace tilescope::jobs
