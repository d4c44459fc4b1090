#include "core/diff/listing_diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/diff/correspondence.h"
#include "core/text.h"

namespace tilescope {
namespace {

using namespace diff;

// What it costs to call a line moved.
constexpr int kLineWeight = 16;
constexpr int kStructureWeight = 1024;
constexpr int kDeclarationWeight = 1;

std::string_view text_of(const Code& code, int node) {
  return trim(code.listing.lines[code.graph.nodes[node].line].text);
}

/// Pairing the lines in order needs no search, and is right if it makes the graphs equal. It is also right if only one
/// line's text differs, where a search might explain a swap of two like operands by moving what computes them.
Matching match(const Code& left, const Code& right) {
  const int size = left.graph.nodes.size();
  if (size != right.graph.nodes.size()) return match_nodes(left, right);
  Matching in_order{std::vector<int>(size)};
  std::iota(in_order.of_left.begin(), in_order.of_left.end(), 0);
  in_order.of_right = in_order.of_left;
  const auto is_edited = [&](int node) { return text_of(left, node) != text_of(right, node); };
  const bool fits = std::ranges::count_if(in_order.of_left, is_edited) <= 1 ||
                    (std::ranges::equal(left.graph.nodes, right.graph.nodes, {}, &Node::shape, &Node::shape) &&
                     Correspondence(left.graph, right.graph, in_order).graphs_are_equal());
  return fits ? in_order : match_nodes(left, right);
}

class RowWriter {
 public:
  RowWriter(const Listing& left, const Listing& right)
      : left_{left, read_graph(left)},
        right_{right, read_graph(right)},
        matching_(match(left_, right_)),
        pairs_(left_.graph, right_.graph, matching_),
        rows_of_moved_(left_.graph.nodes.size(), kNoLine) {}

  ListingDiff write() {
    std::vector<int> weights;
    for (const Node& node : left_.graph.nodes) {
      weights.push_back(node.floating ? kDeclarationWeight : node.structural ? kStructureWeight : kLineWeight);
    }
    const std::vector<bool> in_order = pairs_in_order(matching_, weights);
    for (int node = 0; node < in_order.size(); ++node) {
      if (!in_order[node]) continue;
      const int partner = matching_.of_left[node];
      write_gap(left_.graph.nodes[node].line, right_.graph.nodes[partner].line);
      DiffRow row = judge(node, RowKind::Same);
      row.left = next_left_.line++;
      row.right = next_right_.line++;
      next_left_.node = node + 1;
      next_right_.node = partner + 1;
      diff_.rows.push_back(std::move(row));
    }
    write_gap(left_.listing.lines.size(), right_.listing.lines.size());

    DiffCounts& counts = diff_.counts;
    counts.total_lines = left_.graph.nodes.size() + right_.graph.nodes.size();
    counts.changed_lines += counts.added_lines + counts.removed_lines;
    counts.likeness = counts.changed_lines > 0   ? Likeness::Changed
                      : counts.moved_lines > 0   ? Likeness::Reordered
                      : counts.renamed_lines > 0 ? Likeness::Renamed
                                                 : Likeness::Identical;
    return std::move(diff_);
  }

 private:
  struct Cursor {
    int line = 0;
    int node = 0;

    bool is_at_code(const Code& code, int end) const {
      return line < end && node < code.graph.nodes.size() && code.graph.nodes[node].line == line;
    }
  };

  /// The row of a pair, without its lines, and counted. `unchanged` is Same for a pair in place, or Moved.
  DiffRow judge(int node, RowKind unchanged) {
    if (pairs_.is_changed(node)) {
      diff_.counts.changed_lines += 2;
      auto [left_spans, right_spans] = pairs_.changed_spans(node);
      return {.kind = RowKind::Changed, .left_spans = std::move(left_spans), .right_spans = std::move(right_spans)};
    }
    const bool is_floating = left_.graph.nodes[node].floating;
    if (unchanged == RowKind::Moved && !is_floating) {
      diff_.counts.moved_lines += 2;
      return {RowKind::Moved};
    }
    const bool is_renamed = text_of(left_, node) != text_of(right_, matching_.of_left[node]);
    diff_.counts.renamed_lines += is_renamed || unchanged == RowKind::Moved ? 2 : 0;
    return {unchanged == RowKind::Moved ? RowKind::Ignored : is_renamed ? RowKind::Renamed : RowKind::Same};
  }

  /// One half of a pair that is out of order. The half that comes first holds both sides' spans until the other is due.
  void write_moved(int node, bool is_left, int line) {
    const int earlier = std::exchange(rows_of_moved_[node], diff_.rows.size());
    DiffRow row = earlier == kNoLine ? judge(node, RowKind::Moved) : DiffRow{diff_.rows[earlier].kind};
    (is_left ? row.left : row.right) = line;
    if (earlier != kNoLine && row.kind != RowKind::Ignored) {
      const auto spans = is_left ? &DiffRow::left_spans : &DiffRow::right_spans;
      std::swap(row.*spans, diff_.rows[earlier].*spans);
      row.partner = earlier;
      diff_.rows[earlier].partner = diff_.rows.size();
    }
    diff_.rows.push_back(std::move(row));
  }

  /// The lines before the next pair that is in order.
  void write_gap(int left_end, int right_end) {
    while (next_left_.line < left_end || next_right_.line < right_end) {
      if (next_left_.is_at_code(left_, left_end)) {
        const int node = next_left_.node++;
        const int line = next_left_.line++;
        if (matching_.of_left[node] != kNone) {
          write_moved(node, true, line);
        } else {
          diff_.rows.push_back({.kind = RowKind::Removed, .left = line});
          ++diff_.counts.removed_lines;
        }
      } else if (next_right_.is_at_code(right_, right_end)) {
        const int partner = matching_.of_right[next_right_.node++];
        const int line = next_right_.line++;
        if (partner != kNone) {
          write_moved(partner, false, line);
        } else {
          diff_.rows.push_back({.kind = RowKind::Added, .right = line});
          ++diff_.counts.added_lines;
        }
      } else {
        diff_.rows.push_back({.kind = RowKind::Ignored,
                              .left = next_left_.line < left_end ? next_left_.line++ : kNoLine,
                              .right = next_right_.line < right_end ? next_right_.line++ : kNoLine});
      }
    }
  }

  const Code left_;
  const Code right_;
  const Matching matching_;
  Correspondence pairs_;
  std::vector<int> rows_of_moved_;  ///< By left node.
  Cursor next_left_;
  Cursor next_right_;
  ListingDiff diff_;
};

}  // namespace

std::string_view name_of(Likeness likeness) {
  constexpr std::array<std::string_view, 4> kNames{"identical", "renamed", "reordered", "changed"};
  return kNames[static_cast<size_t>(likeness)];
}

ListingDiff diff_listings(const Listing& left, const Listing& right) { return RowWriter(left, right).write(); }

bool have_same_code(const Listing& left, const Listing& right) {
  const auto shapes = [](const Listing& listing) {
    Hash hash = 0;
    for (const Node& node : read_graph(listing).nodes) hash = node.floating ? hash : mix(hash, node.shape);
    return hash;
  };
  return left == right || (shapes(left) == shapes(right) && is_same_code(diff_listings(left, right).counts.likeness));
}

std::vector<Hunk> hunks_of(const ListingDiff& diff, int context, bool with_moved) {
  std::vector<Hunk> hunks;
  const int size = diff.rows.size();
  context = std::clamp(context, 0, size);
  for (int row = 0; row < size; ++row) {
    if (!diff.rows[row].is_difference() || (!with_moved && diff.rows[row].kind == RowKind::Moved)) continue;
    const int begin = std::max(row - context, 0);
    if (hunks.empty() || hunks.back().end < begin) hunks.push_back({begin});
    hunks.back().end = std::min(row + context + 1, size);
  }
  return hunks;
}

std::string counts_text(const DiffCounts& counts) {
  if (counts.likeness == Likeness::Identical) return "identical";
  if (counts.likeness == Likeness::Renamed) return "the same but for names";
  if (counts.likeness == Likeness::Reordered) {
    return fmt::format("only reordered: {} of {} lines moved", counts.moved_lines, counts.total_lines);
  }
  const double percent = 100.0 * counts.changed_lines / std::max(counts.total_lines, 1);
  return fmt::format("{} of {} lines changed ({}%){}", counts.changed_lines, counts.total_lines,
                     percent < 0.1 ? "<0.1" : fmt::format("{:.1f}", percent),
                     counts.moved_lines > 0 ? fmt::format(", {} moved", counts.moved_lines) : "");
}

}  // namespace tilescope
