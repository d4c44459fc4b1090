#pragma once

#include <vector>

#include "profiler/analysis/sass_program.h"

namespace tilescope::profiler {

/// For each step, the general registers that it reads or writes, or that hold a value for a later one.
std::vector<int> live_registers(const SassProgram& program);

/// The first step after `index`, within a short run of the listing, that reads a general register that it writes.
std::optional<int> first_reader(const SassProgram& program, int index);

}  // namespace tilescope::profiler
