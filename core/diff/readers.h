#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/diff/code_graph.h"

// The readers of each syntax, and what they share. A reader takes any text. What it cannot tell to be a name it keeps
// as it is spelled, so that a gap in its knowledge shows a change too many and never one too few.

namespace tilescope::diff {

// `read_graph` adds the tokens to whatever these leave in Node::shape.
CodeGraph read_mlir(const Listing& listing);  ///< Also the embedded compiler's tile IR.
CodeGraph read_llvm(const Listing& listing);
CodeGraph read_ptx(const Listing& listing);
CodeGraph read_sass(const Listing& listing);

using Words = std::vector<std::string_view>;

/// The words, quoted strings and single marks of a line, up to `comment`. One of `sigils` starts a word.
Words split_words(std::string_view line, std::string_view sigils, std::string_view comment);

/// Whether `word` is one of the space-separated `list`.
bool is_among(std::string_view word, std::string_view list);

/// The number that is the whole of `text`.
std::optional<int> whole_number(std::string_view text, int base = 10);

/// Names in nested scopes.
class Scopes {
 public:
  void open();
  void close();
  int current() const { return open_.back(); }
  int outer() const { return std::max(parents_[current()], 0); }

  void define(int scope, std::string_view name, int meaning) { names_[scope][name] = meaning; }
  /// The latest meaning of a name in the scope or around it, or kNone.
  int find(int scope, std::string_view name) const;

 private:
  std::vector<int> open_{0};
  std::vector<int> parents_{kNone};
  std::vector<std::unordered_map<std::string_view, int>> names_{1};
};

/// A name that is read before the listing defines it.
struct ForwardName {
  int operand = 0;
  int scope = 0;
  std::string_view name;
};

/// Links each to the result that `scopes` has for it. One that is defined nowhere counts by its spelling.
void link_forward_names(CodeGraph& graph, const Scopes& scopes, const std::vector<ForwardName>& names);

}  // namespace tilescope::diff
