#pragma once

// Which tiles of a build's listing are a value of the tile IR.

#include <functional>
#include <optional>
#include <vector>

#include "compiler/frontend/frontend.h"
#include "compiler/frontend/triton/mentions.h"
#include "compiler/layout/listed_tiles.h"
#include "core/target.h"

namespace tilescope::jobs {

/// Gives indexes of listed tiles: one for each time that the value is computed, and none if it cannot be found.
using Tracer = std::function<std::vector<int>(ir::Value)>;

struct TracedStage {
  layout::ListedTiles listed;
  Tracer trace;
};

/// Exact: it runs the passes again with a label on each value, in place of its name, which no pass reads.
/// Nothing if they do not make that very listing.
std::optional<TracedStage> trace_into_layout_stage(const frontend::Program& program, const Target& target,
                                                   const Listing& listing);

/// By place in the source, type and kind of op, which is all that the two IRs have in common.
TracedStage trace_into_ttgir(const frontend::Program& program, const triton::Mentions& mentions,
                             const Listing& listing);

/// For each tile, the first of those that are the same elements, moved.
std::vector<int> origins_of(const layout::ListedTiles& listed);

}  // namespace tilescope::jobs
