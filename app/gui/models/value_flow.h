#pragma once

#include <vector>

#include "core/diff/code_graph.h"

namespace tilescope::gui {

/// A name in a listing: bytes of the text of the line of that index.
struct Mention {
  int line = 0;
  int begin = 0;
  int end = 0;
  bool written = false;

  bool operator==(const Mention&) const = default;
};

/// Where the values in a listing's registers, or SSA names, come from and go.
class ValueFlow {
 public:
  /// Too slow for the window's thread.
  explicit ValueFlow(const Listing& listing);

  /// The registers and values that a line names, in order.
  std::vector<Mention> names_in(int line) const;
  /// For one of those: the writes that it is, or that can reach it, and all the reads of what they wrote, in order.
  /// A write that keeps some of the old value, under a guard or as an accumulator, passes it on.
  std::vector<Mention> trace(const Mention& name) const;

 private:
  using Links = std::vector<std::pair<int, int>>;

  const diff::Node* node_at(int line) const;
  const diff::Node& node_of(int token) const;
  /// The operand that reads what a result's register held before, and the reverse; or kNone.
  int old_value_of(int result) const;
  int result_keeping(int operand) const;

  diff::CodeGraph graph_;
  std::vector<bool> is_name_;  ///< By token.
  Links readers_;              ///< A value and an operand that has it, sorted.
  Links merges_;               ///< A result and a value that it is merged into, sorted.
};

}  // namespace tilescope::gui
