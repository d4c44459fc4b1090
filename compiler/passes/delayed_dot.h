#pragma once

#include "compiler/passes/bulk_pipeline.h"

namespace tilescope::passes {

/// The two dots of a loop's body if the second takes exponentials of the first, as in attention; else none.
std::vector<OpIterator> dots_round_softmax(ir::Block& body);

/// Moves the second of those into the next turn, where the tensor cores work on it while the threads compute the next
/// exponentials. Its load is put off by a turn too, and gives zeros in the first. Both are repeated after the loop.
std::optional<DelayedDot> delay_second_dot(ir::Kernel& kernel, const LoopSite& site, std::vector<BulkAccess>& loads);

}  // namespace tilescope::passes
