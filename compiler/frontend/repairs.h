#pragma once

// Which guesses to try next, given the error that the last one ended with.

#include <deque>
#include <optional>
#include <vector>

#include "compiler/frontend/candidates.h"

namespace tilescope::frontend {

/// For each parameter, the index of its candidate.
using Picks = std::vector<size_t>;

struct Failed {
  Picks picks;
  Diagnostic error;
  std::optional<Launch> launch;  ///< Absent if it could not even be evaluated.
};

inline bool is_assertion(const Diagnostic& error) { return error.code == "static-assert"; }

/// Likeliest first. `suspects` are the parameters that bear on the error's line.
std::deque<Picks> propose_repairs(const Failed& failed, const std::vector<size_t>& suspects,
                                  const std::vector<Candidates>& candidates);

}  // namespace tilescope::frontend
