#include "core/diff/correspondence.h"

#include <algorithm>

namespace tilescope::diff {
namespace {

/// Lines whose differing middles have more pairs of tokens than this are marked from end to end.
constexpr size_t kMaxTokenPairs = 4096;

/// What a pure node computes from the numbers of its operands. A guarded instruction counts as the plain instruction
/// and then a select, since compilers turn the one into the other.
Hash computation_of(const CodeGraph& graph, const Node& node, const std::vector<Hash>& operands) {
  const Choice& choice = node.choice;
  const bool is_guarded = choice.condition != kNone && choice.chosen == kNone;
  Hash computation = 0;
  for (const int token : node.tokens.indices()) {
    if (!is_guarded || token > graph.operands[choice.condition].token)
      computation = mix(computation, graph.tokens[token].hash);
  }
  for (const int operand : node.operands.indices()) {
    if (operand != choice.condition && operand != choice.otherwise) computation = mix(computation, operands[operand]);
  }
  if (choice.condition == kNone) return computation;
  const Hash chosen = is_guarded ? mix(computation, 0) : operands[choice.chosen];
  const Hash otherwise = operands[choice.otherwise];
  return mix(operands[choice.condition], choice.negated ? mix(otherwise, chosen) : mix(chosen, otherwise));
}

/// Numbers the values of one side so that equal numbers mean equal values. `identity` names a node alike on both sides
/// if it is paired. `known` gives the number of a paired node's computation, or 0 to work it out.
template <class Identity, class Known>
std::vector<Hash> value_numbers(const CodeGraph& graph, std::vector<Hash>& computations, Identity identity,
                                Known known) {
  std::vector<Hash> operands(graph.operands.size());
  computations.resize(graph.nodes.size());
  // What arrives by several paths, or round a loop, is known only by where it was made.
  const auto opaque = [&](int result) {
    const int node = graph.result_nodes[result];
    return graph.nodes[node].constant != 0 ? graph.nodes[node].constant : mix(identity(node), graph.slot_of(result));
  };
  std::vector<Hash> merges;
  for (const std::vector<int>& results : graph.merges) {
    Hash sum = 0;
    for (const int result : results) sum += mix(opaque(result), 0);
    merges.push_back(sum);
  }
  for (int index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];

    for (const int operand : node.operands.indices()) {
      const int value = graph.operands[operand].value;
      if (const int copied = graph.operands[operand].passed_on; copied != kNone) {
        operands[operand] = operands[copied];
      } else if (value < kNone) {
        operands[operand] = merges[kNone - 1 - value];
      } else if (value >= 0) {
        const int source = graph.result_nodes[value];
        const Node& made = graph.nodes[source];
        operands[operand] = source >= index || made.constant != 0 || made.floating
                                ? opaque(value)

                                : mix(computations[source], graph.slot_of(value));
      }
    }
    const Hash borrowed = known(index);
    computations[index] = borrowed != 0 ? borrowed
                          : node.pure   ? computation_of(graph, node, operands)
                                        : identity(index);
  }
  return operands;
}

/// The operands of each of a node's tokens.
std::vector<Run> operands_by_token(const CodeGraph& graph, const Node& node) {
  std::vector<Run> runs(node.tokens.size);
  for (const int operand : node.operands.indices()) {
    Run& run = runs[graph.operands[operand].token - node.tokens.first];
    if (run.size++ == 0) run.first = operand;
  }
  return runs;
}

/// Marks, among `sizes` items of each side, those that are not in a longest common subsequence.
template <class Equal>
std::array<std::vector<bool>, 2> mark_differences(std::array<int, 2> sizes, Equal equal) {
  std::array marks{std::vector<bool>(sizes[0], true), std::vector<bool>(sizes[1], true)};
  const auto keep = [&](int i, int j) { marks[0][i] = marks[1][j] = false; };
  int start = 0;
  auto [rows, columns] = sizes;
  for (; start < std::min(rows, columns) && equal(start, start); ++start) keep(start, start);
  while (start < std::min(rows, columns) && equal(rows - 1, columns - 1)) keep(--rows, --columns);
  rows -= start;
  columns -= start;
  if (static_cast<size_t>(rows) * columns > kMaxTokenPairs) return marks;
  std::vector<int> lengths((rows + 1) * (columns + 1));
  const auto length = [&](int i, int j) -> int& { return lengths[i * (columns + 1) + j]; };
  for (int i = rows - 1; i >= 0; --i) {
    for (int j = columns - 1; j >= 0; --j) {
      length(i, j) =
          equal(start + i, start + j) ? length(i + 1, j + 1) + 1 : std::max(length(i + 1, j), length(i, j + 1));
    }
  }
  for (int i = 0, j = 0; i < rows && j < columns;) {
    if (equal(start + i, start + j)) {
      keep(start + i++, start + j++);
    } else {
      ++(length(i + 1, j) >= length(i, j + 1) ? i : j);
    }
  }
  return marks;
}

/// Marked tokens that follow one another are one span.
std::vector<TextSpan> spans_of(const CodeGraph& graph, const Node& node, const std::vector<bool>& marks) {
  std::vector<TextSpan> spans;
  for (int i = 0; i < marks.size(); ++i) {
    const Token& token = graph.tokens[node.tokens.first + i];
    if (!marks[i]) continue;
    if (i == 0 || !marks[i - 1]) spans.push_back({token.begin});
    spans.back().end = token.end;
  }
  return spans;
}

}  // namespace

Correspondence::Correspondence(const CodeGraph& left, const CodeGraph& right, const Matching& matching)
    : left_(left), right_(right), matching_(matching), is_changed_(left.nodes.size(), true) {
  const auto any_differs = [&] {
    return left.nodes.size() != right.nodes.size() || std::ranges::find(is_changed_, true) != is_changed_.end();
  };
  judge_pairs();
  graphs_are_equal_ = !any_differs();
  if (graphs_are_equal_) return;
  const std::vector<bool> strictly_changed = is_changed_;
  number_values();
  judge_pairs();
  if (any_differs()) return;
  // Only the routes of some values differ, and that is still not the same code.
  is_changed_ = strictly_changed;
  operand_values_ = {};
}

void Correspondence::judge_pairs() {
  for (int node = 0; node < left_.nodes.size(); ++node) {
    if (matching_.of_left[node] == kNone || !is_changed_[node]) continue;
    const Node& first = left_.nodes[node];
    const Node& second = right_.nodes[matching_.of_left[node]];
    bool is_same = first.shape == second.shape && first.operands.size == second.operands.size;
    for (int i = 0; is_same && i < first.operands.size; ++i) {
      is_same = same_operand(first.operands.first + i, second.operands.first + i);
    }
    is_changed_[node] = !is_same;
  }
}

void Correspondence::number_values() {
  std::array<std::vector<Hash>, 2> computations;
  operand_values_[0] =
      value_numbers(left_, computations[0], [](int node) { return mix(node, 0); }, [](int) { return Hash{0}; });
  const std::vector<int>& partners = matching_.of_right;
  operand_values_[1] = value_numbers(
      right_, computations[1],
      [&](int node) { return partners[node] == kNone ? mix(node, 1) : mix(partners[node], 0); },
      [&](int node) { return partners[node] == kNone ? 0 : computations[0][partners[node]]; });
}

bool Correspondence::same_result(int left, int right) {
  const int node = left_.result_nodes[left];
  if (matching_.of_left[node] != right_.result_nodes[right]) return false;
  if (left_.nodes[node].results.size == right_.nodes[matching_.of_left[node]].results.size) {
    return left_.slot_of(left) == right_.slot_of(right);
  }
  if (!result_partners_[0].contains(left) && result_partners_[1].try_emplace(right, left).second)
    result_partners_[0][left] = right;
  const auto partner = result_partners_[0].find(left);
  return partner != result_partners_[0].end() && partner->second == right;
}

bool Correspondence::same_definitions(const int& left, const int& right) {
  if (left >= 0 && right >= 0) return same_result(left, right);
  const std::span<const int> lefts = left_.definitions(left);
  const std::span<const int> rights = right_.definitions(right);
  if (lefts.size() != rights.size() || lefts.empty()) return lefts.size() == rights.size();
  const auto [entry, is_new] = same_merges_.try_emplace({left, right});
  if (!is_new) return entry->second;
  return entry->second = std::ranges::all_of(lefts, [&](int result) {
           const int partner = matching_.of_left[left_.result_nodes[result]];
           const auto made =
               std::ranges::equal_range(rights, partner, {}, [&](int other) { return right_.result_nodes[other]; });
           return std::ranges::any_of(made, [&](int other) { return same_result(result, other); });
         });
}

bool Correspondence::same_operand(int left, int right) {
  const Operand& first = left_.operands[left];
  const Operand& second = right_.operands[right];
  // If only one side looks at a value, the change is where it looks.
  const bool is_seen_by_one = (first.unseen == kNone) != (second.unseen == kNone);
  const auto held = [](const Operand& operand) { return operand.unseen == kNone ? operand.value : operand.unseen; };
  return same_definitions(first.value, second.value) ||
         (is_seen_by_one && same_definitions(held(first), held(second))) ||
         (!operand_values_[0].empty() && operand_values_[0][left] == operand_values_[1][right]);
}

std::array<std::vector<TextSpan>, 2> Correspondence::changed_spans(int node) {
  const Node& first = left_.nodes[node];
  const Node& second = right_.nodes[matching_.of_left[node]];
  const std::array operands{operands_by_token(left_, first), operands_by_token(right_, second)};
  const auto equal = [&](int i, int j) {
    const Run a = operands[0][i];
    const Run b = operands[1][j];
    if (left_.tokens[first.tokens.first + i].hash != right_.tokens[second.tokens.first + j].hash) return false;
    return std::ranges::all_of(std::views::iota(0, std::min(a.size, b.size)),
                               [&](int k) { return same_operand(a.first + k, b.first + k); });
  };
  std::array<std::vector<bool>, 2> marks;
  if (first.shape == second.shape && first.tokens.size == second.tokens.size) {
    for (int i = 0; i < first.tokens.size; ++i) marks[0].push_back(!equal(i, i));
    marks[1] = marks[0];
  } else {
    marks = mark_differences({first.tokens.size, second.tokens.size}, equal);
  }
  // What differs is in no token, such as a parameter's place.
  if (std::ranges::count(marks[0], true) + std::ranges::count(marks[1], true) == 0) {
    for (std::vector<bool>& side : marks) side.flip();
  }
  return {spans_of(left_, first, marks[0]), spans_of(right_, second, marks[1])};
}

}  // namespace tilescope::diff
