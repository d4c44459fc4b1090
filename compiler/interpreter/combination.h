#pragma once

#include <functional>

#include "compiler/interpreter/plan.h"

namespace tilescope::interpreter {

/// Computes a reduce or a scan as a balanced tree that keeps left and right apart. `run_combiner` runs its region.
void run_combination(const Step& step, const Options& options, const std::function<void()>& run_combiner);

}  // namespace tilescope::interpreter
