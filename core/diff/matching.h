#pragma once

#include <vector>

#include "core/diff/code_graph.h"

namespace tilescope::diff {

/// One side of a diff.
struct Code {
  const Listing& listing;
  CodeGraph graph;
};

/// Which node of one side stands for which of the other: for each, its partner or kNone.
struct Matching {
  std::vector<int> of_left;
  std::vector<int> of_right;
};

/// A search for the pairs that make the diff short. Nothing rests on its being right, since each pair is then judged
/// on its own (correspondence.h): a poor pair can only show as a change.
Matching match_nodes(const Code& left, const Code& right);

/// For each left node, whether it is among the most pairs that stand in the same order on both sides. A pair counts
/// for its left node's weight, and one of weight 0 is never chosen.
std::vector<bool> pairs_in_order(const Matching& matching, const std::vector<int>& weights);

}  // namespace tilescope::diff
