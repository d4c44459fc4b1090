#include "core/diff/matching.h"

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <tuple>

// Pairs are made from the surest evidence down. Seeds are nodes that a hash of all that they depend on, or of all that
// depends on them, singles out on both sides. Each new pair then offers its neighbours in the graph as candidates.

namespace tilescope::diff {
namespace {

// These keep the work in proportion to the listing.
constexpr size_t kMaxLinkedMerge = 8;
constexpr size_t kMaxFanOut = 96;
constexpr int kListsSearched = 3;
constexpr int kUsersWeighed = 12;
constexpr int kOperandsWeighed = 16;
constexpr int kNearbyNodes = 24;
constexpr int kMaxSeedRounds = 4;

constexpr Hash kNoKey = 0;

constexpr int kLeft = 0;
constexpr int kRight = 1;

/// How unlike each other two nodes may be and still be paired.
enum class Tolerance { None, OtherOperands, OtherModifiers, OtherOpcode };

struct Use {
  int node = 0;
  int position = 0;  ///< Among its operands.
};

struct Side {
  Side(const Code& code, std::vector<int>& partners)
      : lines(code.listing.lines),
        graph(code.graph),
        partner(partners),
        users(graph.nodes.size()),
        upstream(graph.nodes.size()),
        downstream(graph.nodes.size()),
        expected(graph.nodes.size()) {
    for (const Operand& operand : graph.operands) {
      origins.push_back(operand.passed_on == kNone ? operand.value : origins[operand.passed_on]);
    }
    for (int node = 0; node < size(); ++node) {
      for (int position = 0; position < graph.nodes[node].operands.size; ++position) {
        for_each_source(graph.nodes[node].operands.first + position,
                        [&](int source) { users[source].push_back({node, position}); });
      }
    }
  }

  int size() const { return graph.nodes.size(); }
  bool is_free(int node) const { return partner[node] == kNone; }

  std::span<const int> linked(const int& value) const {
    const std::span<const int> results = graph.definitions(value);
    return results.size() <= kMaxLinkedMerge ? results : std::span<const int>();
  }

  /// The nodes that an operand comes from, directly or through moves.
  template <class Function>
  void for_each_source(int operand, Function function) const {
    for (const int result : linked(graph.operands[operand].value)) function(graph.result_nodes[result]);
    if (origins[operand] == graph.operands[operand].value) return;
    for (const int result : linked(origins[operand])) function(graph.result_nodes[result]);
  }

  const std::vector<ListingLine>& lines;
  const CodeGraph& graph;
  std::vector<int>& partner;
  std::vector<int> origins;  ///< By operand: its value, followed back through moves.
  std::vector<std::vector<Use>> users;
  // A paired node of the right side has its partner's hashes, so that a change stops there.
  std::vector<Hash> upstream;
  std::vector<Hash> downstream;
  std::vector<Hash> operand_hashes;
  std::vector<int> expected;  ///< Where on the other side each node would be, had it not moved.
};

struct Evidence {
  int score = 0;
  int agreeing_operands = 0;
  int agreeing_users = 0;
  int differing_operands = 0;
};

class Matcher {
 public:
  Matcher(const Code& left, const Code& right, Matching& matching)
      : matching_(matching), sides_{Side(left, matching.of_left), Side(right, matching.of_right)} {}

  void match() {
    hash_side(kLeft);
    for (const Tolerance tolerance :
         {Tolerance::None, Tolerance::OtherOperands, Tolerance::OtherModifiers, Tolerance::OtherOpcode}) {
      tolerance_ = tolerance;
      for (int round = 0; round < kMaxSeedRounds && !is_done(); ++round) {
        const int before = pairs_;
        match_round();
        if (pairs_ == before) break;
      }
    }
    if (is_done()) return;
    guessing_ = true;
    for (const Tolerance tolerance :
         {Tolerance::None, Tolerance::OtherOperands, Tolerance::OtherModifiers, Tolerance::OtherOpcode}) {
      tolerance_ = tolerance;
      locate();
      grow_everywhere();
    }
    // Barriers and the like have no neighbours in the graph.
    pair_alike([](const Side& side, int node) {
      const Node& lone = side.graph.nodes[node];
      return lone.operands.size + lone.results.size == 0 ? lone.opcode : kNoKey;
    });
    pair_in_gaps(&Node::shape);
    locate();
    pair_alike([](const Side& side, int node) {
      const int line = side.lines[side.graph.nodes[node].line].source.line;
      return line == 0 || side.graph.nodes[node].copied != kNone ? kNoKey : mix(side.graph.nodes[node].shape, line);
    });
    pair_in_gaps(&Node::opcode);
  }

 private:
  bool is_done() const { return pairs_ == std::min(sides_[kLeft].size(), sides_[kRight].size()); }

  void match_round() {
    if (tolerance_ != Tolerance::None) grow_everywhere();
    hash_side(kRight);
    const auto both = [](const Side& side, int node) { return mix(side.upstream[node], side.downstream[node]); };
    const auto upstream = [](const Side& side, int node) { return side.upstream[node]; };
    pair_unique(both);
    pair_unique(upstream);
    grow();
    locate();
    pair_alike([&](const Side& side, int node) { return mix(both(side, node), paired_sources(side, node)); });
    // What a value is used for comes last: it would pair exchanged operands with each other.
    pair_unique(upstream);
    grow();
    pair_unique([](const Side& side, int node) { return side.downstream[node]; });
    grow();
    if (tolerance_ == Tolerance::None) return;
    pair_alike([&](const Side& side, int node) { return mix(upstream(side, node), paired_sources(side, node)); });
    pair_alike(upstream);
  }

  // Hashes.

  const Node& representative(int side, int node) const {
    const bool borrows = side == kRight && !sides_[kRight].is_free(node);
    return borrows ? sides_[kLeft].graph.nodes[sides_[kRight].partner[node]] : sides_[side].graph.nodes[node];
  }

  Hash result_hash(int side, int result, int reader) const {
    const CodeGraph& graph = sides_[side].graph;
    const int node = graph.result_nodes[result];
    const Node& like = representative(side, node);
    if (like.constant != 0) return like.constant;
    // Only a shape is known of what comes round a loop, or is declared anywhere.
    return mix(node >= reader || like.floating ? like.shape : sides_[side].upstream[node], graph.slot_of(result));
  }

  /// All labels look alike, so one is known by the shapes in its block. 0 for any other node.
  static Hash block_hash(const CodeGraph& graph, int label) {
    if (!graph.nodes[label].structural || graph.nodes[label].tokens.size != 1) return 0;
    Hash sum = 0;
    for (int node = label + 1; node < graph.nodes.size() && !graph.nodes[node].structural; ++node)
      sum += graph.nodes[node].shape;
    return graph.nodes[label].operands.size == 0 ? sum : 0;
  }

  void hash_side(int index) {
    Side& side = sides_[index];
    side.operand_hashes.assign(side.graph.operands.size(), 0);
    const auto borrows = [&](int node) { return index == kRight && !side.is_free(node); };
    for (int node = 0; node < side.size(); ++node) {
      Hash hash = side.graph.nodes[node].shape + block_hash(side.graph, node);
      for (const int operand : side.graph.nodes[node].operands.indices()) {
        for (const int result : side.linked(side.origins[operand]))
          side.operand_hashes[operand] += result_hash(index, result, node);
        hash = mix(hash, side.operand_hashes[operand]);
      }
      side.upstream[node] = borrows(node) ? sides_[kLeft].upstream[side.partner[node]] : hash;
    }
    for (int node = side.size() - 1; node >= 0; --node) {
      if (borrows(node)) {
        side.downstream[node] = sides_[kLeft].downstream[side.partner[node]];
        continue;
      }
      Hash sum = 0;
      for (const Use& use : side.users[node]) {
        if (side.graph.nodes[use.node].copied != kNone) continue;
        const bool is_ahead = use.node > node && !side.graph.nodes[node].floating;
        sum += mix(is_ahead ? side.downstream[use.node] : representative(index, use.node).shape, use.position);
      }
      side.downstream[node] = mix(side.graph.nodes[node].shape, sum);
    }
  }

  /// Which of a node's operands come from which pairs.
  Hash paired_sources(const Side& side, int node) const {
    Hash hash = 0;
    for (const int operand : side.graph.nodes[node].operands.indices()) {
      Hash sum = 0;
      side.for_each_source(operand, [&](int source) {
        if (!side.is_free(source)) sum += mix(&side == &sides_[kLeft] ? source : side.partner[source], 0);
      });
      hash = mix(hash, sum);
    }
    return hash;
  }

  // Evidence.

  /// How many of the left value's results are paired with results of the right one.
  int count_links(const int& left_value, const int& right_value) const {
    const auto& [left, right] = sides_;
    int count = 0;
    for (const int first : left.linked(left_value)) {
      const int partner = left.partner[left.graph.result_nodes[first]];
      for (const int second : right.linked(right_value)) {
        count +=
            right.graph.result_nodes[second] == partner && left.graph.slot_of(first) == right.graph.slot_of(second);
      }
    }
    return count;
  }

  static bool has_free_source(const Side& side, int operand) {
    return std::ranges::any_of(side.linked(side.origins[operand]),
                               [&](int result) { return side.is_free(side.graph.result_nodes[result]); });
  }

  void weigh_operand(int first, int second, Evidence& evidence) const {
    const auto& [left, right] = sides_;
    const int direct = count_links(left.graph.operands[first].value, right.graph.operands[second].value);
    const int links = direct + count_links(left.origins[first], right.origins[second]);
    const bool is_alike = left.operand_hashes[first] == right.operand_hashes[second];
    if (links > 0) {
      evidence.score += 3 + links;
      ++evidence.agreeing_operands;
    } else if (is_alike) {
      evidence.score += left.origins[first] == kNone ? 0 : 3;
    } else if (!has_free_source(left, first) || !has_free_source(right, second)) {
      evidence.score -= 2;
      ++evidence.differing_operands;
    }
  }

  /// The operands of `node`'s partner that may stand for the one at `position`.
  Run operands_opposite(int index, const Use& use) const {
    const Node& user = sides_[index].graph.nodes[use.node];
    const Node& partner = sides_[1 - index].graph.nodes[sides_[index].partner[use.node]];
    if (user.operands.size == partner.operands.size) return {partner.operands.first + use.position, 1};
    return {partner.operands.first, std::min(partner.operands.size, kOperandsWeighed)};
  }

  template <class Function>
  void for_each_paired_use(int index, int node, Function function) const {
    const Side& side = sides_[index];
    int count = 0;
    for (const Use& use : side.users[node] | std::views::take(kMaxFanOut)) {
      if (side.is_free(use.node)) continue;
      function(use);
      if (++count == kUsersWeighed) break;
    }
  }

  void weigh_users(int index, int node, int candidate, Evidence& evidence) const {
    for_each_paired_use(index, node, [&](const Use& use) {
      bool agrees = false;
      for (const int operand : operands_opposite(index, use).indices()) {
        sides_[1 - index].for_each_source(operand, [&](int source) { agrees |= source == candidate; });
      }
      evidence.score += agrees ? 3 : -1;
      evidence.agreeing_users += agrees;
    });
  }

  /// A score, or nothing if the two may not be paired yet.
  std::optional<int> weigh(int first, int second) const {
    const auto& [left, right] = sides_;
    const Node& a = left.graph.nodes[first];
    const Node& b = right.graph.nodes[second];
    const Tolerance needed = a.shape == b.shape     ? Tolerance::None
                             : a.opcode == b.opcode ? Tolerance::OtherModifiers
                                                    : Tolerance::OtherOpcode;
    if (needed > tolerance_ || a.floating != b.floating || a.structural != b.structural) return std::nullopt;
    Evidence evidence{.score = 8 * (a.shape == b.shape) + 2 * (a.opcode == b.opcode) +
                               4 * (left.upstream[first] == right.upstream[second]) +
                               3 * (left.downstream[first] == right.downstream[second])};
    for (int i = 0; i < std::min({a.operands.size, b.operands.size, kOperandsWeighed}); ++i) {
      weigh_operand(a.operands.first + i, b.operands.first + i, evidence);
    }
    if (tolerance_ == Tolerance::None && evidence.differing_operands > 0) return std::nullopt;
    weigh_users(kLeft, first, second, evidence);
    weigh_users(kRight, second, first, evidence);
    // Two different instructions are one change only if the same thing uses both.
    const bool has_results = a.results.size > 0 || b.results.size > 0;
    if (needed == Tolerance::OtherOpcode && has_results && evidence.agreeing_users == 0) return std::nullopt;
    // A move that only one side has is no counterpart of the instruction whose result it passes on.
    if (needed != Tolerance::None && (a.copied == kNone) != (b.copied == kNone) && !guessing_) return std::nullopt;
    if (evidence.agreeing_users == 0 && evidence.agreeing_operands < std::max(evidence.differing_operands, 1))
      return std::nullopt;
    return evidence.score;
  }

  /// The free nodes of the other side that are next to the partners of this node's neighbours.
  std::vector<int> candidates_for(int index, int node) const {
    const Side& side = sides_[index];
    const Side& other = sides_[1 - index];
    std::vector<int> candidates;
    const auto offer = [&](int candidate) {
      if (other.is_free(candidate)) candidates.push_back(candidate);
    };
    std::vector<std::pair<size_t, int>> lists;
    for (const int operand : side.graph.nodes[node].operands.indices()) {
      side.for_each_source(operand, [&](int source) {
        if (!side.is_free(source)) lists.emplace_back(other.users[side.partner[source]].size(), side.partner[source]);
      });
    }
    std::ranges::sort(lists);
    lists.erase(std::ranges::unique(lists).begin(), lists.end());
    for (const auto& [size, source] : lists | std::views::take(tolerance_ == Tolerance::None ? 2 : kListsSearched)) {
      if (size > kMaxFanOut) break;
      for (const Use& use : other.users[source]) offer(use.node);
    }
    for_each_paired_use(index, node, [&](const Use& use) {
      for (const int operand : operands_opposite(index, use).indices()) other.for_each_source(operand, offer);
    });
    std::ranges::sort(candidates);
    candidates.erase(std::ranges::unique(candidates).begin(), candidates.end());
    return candidates;
  }

  /// Lower is better: another source line counts for more than any distance.
  std::pair<bool, int> remoteness(int index, int node, int candidate) const {
    const Side& side = sides_[index];
    const Side& other = sides_[1 - index];
    return {side.lines[side.graph.nodes[node].line].source.line !=
                other.lines[other.graph.nodes[candidate].line].source.line,
            std::abs(side.expected[node] - candidate)};
  }

  /// The candidate with the best score. A tie goes to the nearest if `breaks_ties`, and otherwise to none.
  int best_for(int index, int node, bool breaks_ties) const {
    int best = kNone;
    int best_score = 0;
    bool is_tied = false;
    for (const int candidate : candidates_for(index, node)) {
      const std::optional<int> score = index == kLeft ? weigh(node, candidate) : weigh(candidate, node);
      if (!score || (best != kNone && *score < best_score)) continue;
      is_tied = best != kNone && *score == best_score;
      if (!is_tied || remoteness(index, node, candidate) < remoteness(index, node, best)) best = candidate;
      best_score = *score;
    }
    return is_tied && !breaks_ties ? kNone : best;
  }

  // Pairing.

  void enqueue(int node) {
    if (!sides_[kLeft].is_free(node) || is_queued_[node]) return;
    is_queued_[node] = true;
    queue_.push_back(node);
  }

  void pair(int first, int second) {
    Side& left = sides_[kLeft];
    left.partner[first] = second;
    sides_[kRight].partner[second] = first;
    ++pairs_;
    for (const Use& use : left.users[first]) enqueue(use.node);
    for (const int operand : left.graph.nodes[first].operands.indices()) {
      left.for_each_source(operand, [&](int source) { enqueue(source); });
    }
  }

  /// Pairs the nodes in the queue that are each other's best.
  void grow() {
    for (; !queue_.empty(); queue_.pop_front()) {
      const int node = queue_.front();
      is_queued_[node] = false;
      if (!sides_[kLeft].is_free(node)) continue;
      const int best = best_for(kLeft, node, guessing_);
      if (best == kNone) continue;
      const int rival = best_for(kRight, best, guessing_);
      if (rival == node) pair(node, best);
    }
  }

  void grow_everywhere() {
    for (int node = 0; node < sides_[kLeft].size(); ++node) enqueue(node);
    grow();
  }

  /// Calls `function` with the free nodes of each side, in order, for each key that both sides have.
  template <class Key, class Function>
  void for_each_group(Key key, Function function) {
    std::vector<std::tuple<Hash, int, int>> entries;
    for (const int index : {kLeft, kRight}) {
      for (int node = 0; node < sides_[index].size(); ++node) {
        const Hash hash = sides_[index].is_free(node) ? key(sides_[index], node) : kNoKey;
        if (hash != kNoKey) entries.emplace_back(hash, index, node);
      }
    }
    std::ranges::sort(entries);
    std::vector<std::array<std::vector<int>, 2>> groups;
    for (size_t first = 0, end = 0; first < entries.size(); first = end) {
      while (end < entries.size() && std::get<0>(entries[end]) == std::get<0>(entries[first])) ++end;
      if (std::get<1>(entries[first]) == std::get<1>(entries[end - 1])) continue;
      groups.emplace_back();
      for (size_t i = first; i < end; ++i) groups.back()[std::get<1>(entries[i])].push_back(std::get<2>(entries[i]));
    }
    std::ranges::sort(groups, {}, [](const auto& group) { return group[kLeft].front(); });
    for (auto& group : groups) function(group);
  }

  template <class Key>
  void pair_unique(Key key) {
    for_each_group(key, [&](const std::array<std::vector<int>, 2>& group) {
      if (group[kLeft].size() == 1 && group[kRight].size() == 1) pair(group[kLeft][0], group[kRight][0]);
    });
  }

  /// Pairs nodes that nothing tells apart. Each choice is followed through before the next is made.
  template <class Key>
  void pair_alike(Key key) {
    for_each_group(key, [&](std::array<std::vector<int>, 2>& group) {
      for (const int index : {kLeft, kRight})
        std::erase_if(group[index], [&](int node) { return !sides_[index].is_free(node); });
      const int index = group[kLeft].size() <= group[kRight].size() ? kLeft : kRight;
      const std::vector<int>& others = group[1 - index];
      size_t next = 0;
      for (const int node : group[index]) {
        if (!sides_[index].is_free(node)) continue;
        while (next < others.size() && !sides_[1 - index].is_free(others[next])) ++next;
        const bool is_even = group[kLeft].size() == group[kRight].size();
        const int chosen = choose_among(index, node, others, is_even ? next : kNone);
        if (chosen == kNone) continue;
        index == kLeft ? pair(node, chosen) : pair(chosen, node);
        grow();
      }
    });
  }

  /// The one of `others` that the node's neighbours favour; if they favour none, the one at `preferred` or the nearest.
  int choose_among(int index, int node, const std::vector<int>& others, int preferred) const {
    const int nearest = std::ranges::lower_bound(others, sides_[index].expected[node]) - others.begin();
    const int start = preferred != kNone ? preferred : std::max(nearest - kNearbyNodes / 2, 0);
    std::vector<int> candidates = candidates_for(index, node);
    std::erase_if(candidates, [&](int candidate) { return !std::ranges::binary_search(others, candidate); });
    for (int i = start; i < std::min<int>(start + kNearbyNodes, others.size()); ++i) {
      if (sides_[1 - index].is_free(others[i])) candidates.push_back(others[i]);
    }
    int best = kNone;
    std::tuple<int, bool, int> best_rank;
    for (const int candidate : candidates) {
      const int score = (index == kLeft ? weigh(node, candidate) : weigh(candidate, node)).value_or(0);
      const auto [is_foreign, distance] = remoteness(index, node, candidate);
      const std::tuple rank(-score, preferred == kNone && is_foreign, preferred == kNone ? distance : candidate);
      if (best != kNone && rank >= best_rank) continue;
      best = candidate;
      best_rank = rank;
    }
    return best;
  }

  // Places.

  /// The pairs that stand in order, and one past the ends.
  std::vector<std::array<int, 2>> anchors() const {
    const std::vector<bool> in_order = pairs_in_order(matching_, std::vector<int>(sides_[kLeft].size(), 1));
    std::vector<std::array<int, 2>> found;
    for (int node = 0; node < in_order.size(); ++node) {
      if (in_order[node]) found.push_back({node, sides_[kLeft].partner[node]});
    }
    found.push_back({sides_[kLeft].size(), sides_[kRight].size()});
    return found;
  }

  void locate() {
    std::array<int, 2> start{0, 0};
    for (const std::array<int, 2>& anchor : anchors()) {
      for (const int index : {kLeft, kRight}) {
        for (int node = start[index]; node < anchor[index]; ++node) {
          sides_[index].expected[node] = std::min(start[1 - index] + node - start[index], anchor[1 - index]);
        }
      }
      start = {anchor[kLeft] + 1, anchor[kRight] + 1};
    }
  }

  /// Sets side by side what is left between two anchors, where it has the same `key`.
  void pair_in_gaps(Hash Node::* key) {
    const auto& [left, right] = sides_;
    std::array<int, 2> start{0, 0};
    for (const std::array<int, 2>& anchor : anchors()) {
      for (int node = start[kLeft], next = start[kRight]; node < anchor[kLeft]; ++node) {
        for (int other = next; left.is_free(node) && other < std::min(anchor[kRight], next + kNearbyNodes); ++other) {
          if (!right.is_free(other) || left.graph.nodes[node].*key != right.graph.nodes[other].*key) continue;
          pair(node, other);
          next = other + 1;
        }
      }
      start = {anchor[kLeft] + 1, anchor[kRight] + 1};
    }
    grow();
  }

  Matching& matching_;
  std::array<Side, 2> sides_;
  Tolerance tolerance_ = Tolerance::None;
  bool guessing_ = false;  ///< Whether `grow` settles ties by place.
  int pairs_ = 0;
  std::deque<int> queue_;  ///< Left nodes with a newly paired neighbour.
  std::vector<bool> is_queued_ = std::vector<bool>(sides_[kLeft].size());
};

}  // namespace

Matching match_nodes(const Code& left, const Code& right) {
  Matching matching{std::vector<int>(left.graph.nodes.size(), kNone),
                    std::vector<int>(right.graph.nodes.size(), kNone)};
  Matcher(left, right, matching).match();
  return matching;
}

std::vector<bool> pairs_in_order(const Matching& matching, const std::vector<int>& weights) {
  // The heaviest increasing subsequence. The Fenwick tree holds the best (weight, last node) for each prefix of the
  // right.
  using Chain = std::pair<int64_t, int>;
  std::vector<Chain> tree(matching.of_right.size() + 1, {0, kNone});
  const auto best_before = [&](int end) {
    Chain best{0, kNone};
    for (; end > 0; end -= end & -end) best = std::max(best, tree[end]);
    return best;
  };
  std::vector<int> previous(matching.of_left.size(), kNone);
  for (int node = 0; node < previous.size(); ++node) {
    const int partner = matching.of_left[node];
    if (partner == kNone || weights[node] == 0) continue;
    const Chain before = best_before(partner);
    previous[node] = before.second;
    for (size_t at = partner + 1; at < tree.size(); at += at & -at)
      tree[at] = std::max(tree[at], {before.first + weights[node], node});
  }
  std::vector<bool> in_order(previous.size());
  for (int node = best_before(tree.size() - 1).second; node != kNone; node = previous[node]) in_order[node] = true;
  return in_order;
}

}  // namespace tilescope::diff
