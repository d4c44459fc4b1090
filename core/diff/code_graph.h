#pragma once

#include <cstdint>
#include <ranges>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/listing.h"

// A listing with its names taken out: each line of code is a node, and each name that it reads is a link to the
// results that the name may hold there.

namespace tilescope::diff {

using Hash = uint64_t;

Hash hash_of(std::string_view text);

/// Depends on the order of its arguments.
constexpr Hash mix(Hash first, Hash second) {
  Hash hash = (first ^ (first >> 31)) * 0x9e3779b97f4a7c15 + second + 0x632be59bd9b4e019;
  hash = (hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9;
  return hash ^ (hash >> 32);
}

constexpr int kNone = -1;

/// What a token hashes to when it is a name.
constexpr Hash kReadName = 1;
constexpr Hash kWrittenName = 2;

/// Consecutive indices into one of a graph's arrays.
struct Run {
  int first = 0;
  int size = 0;

  auto indices() const { return std::views::iota(first, first + size); }
};

struct Token {
  int begin = 0;
  int end = 0;
  Hash hash = 0;
};

/// One thing that a node reads. A token has several if it names a group of registers.
struct Operand {
  int token = 0;
  int value = kNone;      ///< A result; kNone for garbage; or, below that, a merge. See CodeGraph::definitions.
  int passed_on = kNone;  ///< An earlier operand, if all that is read here is a copy of it.
  int unseen = kNone;     ///< The value that is there, if it counts as garbage because nothing can see it.

  void count_as_garbage() { unseen = std::exchange(value, kNone); }
};

/// The operands of a node whose one result is one of two values: a select, or a guarded instruction.
struct Choice {
  int condition = kNone;
  bool negated = false;
  int chosen = kNone;  ///< kNone for what the instruction after the guard computes.
  int otherwise = kNone;
};

struct Node {
  int line = 0;
  Hash shape = 0;  ///< All but the names. Nodes of one shape have as many operands and results.
  Hash opcode = 0;
  Run tokens;
  Run operands;
  Run results;
  int copied = kNone;  ///< The operand that is its one result, for a plain move.
  Hash constant = 0;   ///< What each result is, for a move of a constant.
  Choice choice;
  bool pure = false;        ///< Equal operands give equal results, wherever it stands.
  bool floating = false;    ///< A declaration, whose place means nothing.
  bool structural = false;  ///< A label, or the edge of a region: other lines move past it, not it past them.
};

struct CodeGraph {
  std::vector<Node> nodes;  ///< In the listing's order. A line that is not code has none.
  std::vector<Token> tokens;
  std::vector<Operand> operands;
  std::vector<int> result_nodes;
  std::vector<int> result_tokens;        ///< For a result with no name, whichever token came before it.
  std::vector<std::vector<int>> merges;  ///< Sorted sets of two or more results, where paths meet.

  /// The results that an operand's `value` may be. The span may point at `value`.
  std::span<const int> definitions(const int& value) const {
    if (value >= 0) return {&value, 1};
    return value == kNone ? std::span<const int>() : merges[kNone - 1 - value];
  }
  /// Which of its node's results this is.
  int slot_of(int result) const { return result - nodes[result_nodes[result]].results.first; }

  // For readers. Each adds to the last node, and returns the index of what it added.
  int add_node(int line);
  int add_token(std::string_view line, std::string_view part, Hash hash);
  int add_operand(int value = kNone);  ///< Of the last token.
  int add_result();
  /// The value that stands for these sorted results.
  int add_value(const std::vector<int>& results);
};

/// Reads the syntax that the listing's name gives.
CodeGraph read_graph(const Listing& listing);

}  // namespace tilescope::diff
