#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/listing.h"

// The diff of two listings of one syntax. docs/diff-method.md says how lines are matched.

namespace tilescope {

/// How alike two listings are, from most to least. Ignored lines never count.
enum class Likeness {
  Identical,
  Renamed,    ///< The same instructions in the same order on the same values, under other names.
  Reordered,  ///< The same instructions on the same values, in another order.
  Changed,
};

/// "identical", "renamed", "reordered" or "changed".
std::string_view name_of(Likeness likeness);

constexpr bool is_same_code(Likeness likeness) { return likeness <= Likeness::Renamed; }

enum class RowKind {
  Same,
  Renamed,  ///< The texts differ only in names, comments or scheduling hints.
  Changed,  ///< Also for equal texts, if a name in them stands for another value.
  Moved,
  Added,    ///< Only on the right.
  Removed,  ///< Only on the left.
  /// On either side or both: blank lines, comments, debug directives, padding, and declarations that only moved.
  Ignored,
};

/// The bytes [begin, end) of a line's text.
struct TextSpan {
  int begin = 0;
  int end = 0;

  bool operator==(const TextSpan&) const = default;
};

constexpr int kNoLine = -1;

/// One row of the two listings side by side. Each line of each listing is in exactly one row, in its own order.
struct DiffRow {
  RowKind kind = RowKind::Same;
  int left = kNoLine;  ///< An index into the left listing's lines.
  int right = kNoLine;
  /// A line that moved has a row for each side, each with one line, and this is the index of the other row. Both are
  /// `Moved`, or `Changed` if the line changed as well.
  int partner = kNoLine;
  std::vector<TextSpan> left_spans;  ///< `Changed` only: the tokens that differ, in order.
  std::vector<TextSpan> right_spans;

  bool is_difference() const { return kind != RowKind::Same && kind != RowKind::Renamed && kind != RowKind::Ignored; }

  bool operator==(const DiffRow&) const = default;
};

/// Lines of both sides, added up.
struct DiffCounts {
  int total_lines = 0;    ///< All but the ignored ones.
  int changed_lines = 0;  ///< Changed, added or removed.
  int added_lines = 0;
  int removed_lines = 0;
  int moved_lines = 0;  ///< Moved and not changed.
  int renamed_lines = 0;
  Likeness likeness = Likeness::Identical;

  bool operator==(const DiffCounts&) const = default;
};

struct ListingDiff {
  std::vector<DiffRow> rows;
  DiffCounts counts;
};

/// Reads each listing in the syntax that its name gives; under an unknown name, as plain text. Takes any text.
ListingDiff diff_listings(const Listing& left, const Listing& right);

/// Whether `diff_listings` would find them identical or the same but for names. Quicker where they are not.
bool have_same_code(const Listing& left, const Listing& right);

/// The rows [begin, end).
struct Hunk {
  int begin = 0;
  int end = 0;

  bool operator==(const Hunk&) const = default;
};

/// The runs of differing rows, each with `context` rows on either side; runs that then touch are one hunk.
/// Without `with_moved`, a line that only moved starts no hunk.
std::vector<Hunk> hunks_of(const ListingDiff& diff, int context, bool with_moved = true);

/// "identical", "the same but for names", "only reordered: 40 of 900 lines moved",
/// "12 of 900 lines changed (1.3%), 40 moved".
std::string counts_text(const DiffCounts& counts);

}  // namespace tilescope
