#pragma once

#include <array>
#include <map>
#include <vector>

#include "core/diff/listing_diff.h"
#include "core/diff/matching.h"

namespace tilescope::diff {

/// Judges the pairs of a matching. It finds no change only if every node is paired with one of its shape, and every
/// operand has, on both sides, the same results of paired nodes as its definitions: that is, if the graphs are equal.
///
/// Once anything differs, an operand may also come from another instruction that is known to give the same value, such
/// as a move or a repeated computation. The extra instruction is then the change, and its users are not.
class Correspondence {
 public:
  Correspondence(const CodeGraph& left, const CodeGraph& right, const Matching& matching);

  bool graphs_are_equal() const { return graphs_are_equal_; }

  /// Of a left node that has a partner.
  bool is_changed(int node) const { return is_changed_[node]; }

  /// The tokens that differ, on the left and on the right.
  std::array<std::vector<TextSpan>, 2> changed_spans(int node);

 private:
  void judge_pairs();
  void number_values();
  bool same_operand(int left, int right);
  bool same_definitions(const int& left, const int& right);
  bool same_result(int left, int right);

  const CodeGraph& left_;
  const CodeGraph& right_;
  const Matching& matching_;
  std::vector<bool> is_changed_;
  bool graphs_are_equal_ = false;
  std::array<std::vector<Hash>, 2> operand_values_;  ///< Equal where the values are. Empty until something differs.
  std::map<std::pair<int, int>, bool> same_merges_;
  /// Where partners have different numbers of results: which stands for which, as their first readers have it.
  std::array<std::map<int, int>, 2> result_partners_;
};

}  // namespace tilescope::diff
