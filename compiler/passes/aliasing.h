#pragma once

#include "compiler/passes/dataflow.h"

namespace tilescope::passes {

/// A set of the launch's storages, a bit for each. A pointer of unknown origin may be in all of them.
using Storages = uint64_t;
constexpr Storages kAllStorages = ~Storages{0};

/// The storages that each pointer value may point into. An integer has those whose addresses it was computed from,
/// since the distance between two tensors leads from one into the other.
ValueTable<Storages> analyze_aliasing(ir::Kernel& kernel);

}  // namespace tilescope::passes
