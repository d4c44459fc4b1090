#include "app/gui/models/alignment.h"

#include <algorithm>
#include <utility>

#include "app/gui/models/syntax.h"

namespace tilescope::gui {
namespace {

void add_line(Alignment::Half& half, int index, const std::vector<TextSpan>& spans, int row) {
  if (row > 0) half.text += '\n';
  if (index == kNoLine) return;
  const ListingLine& line = half.listing.lines[index];
  const int start = static_cast<int>(half.text.size());
  half.text += display_text(line);
  const int shift = static_cast<int>(half.text.size()) - static_cast<int>(line.text.size());
  for (const TextSpan& span : spans) half.marks.push_back({std::max(start, span.begin + shift), span.end + shift});
  half.rows.push_back(row);
}

}  // namespace

int Alignment::line_at(int side, int row) const {
  if (row < 0 || row >= std::ssize(diff.rows)) return kNoLine;
  return side == 0 ? diff.rows[row].left : diff.rows[row].right;
}

Alignment align(Alignment::Half left, Alignment::Half right) {
  ListingDiff diff = diff_listings(left.listing, right.listing);
  for (int index = 0; index < std::ssize(diff.rows); ++index) {
    const DiffRow& row = diff.rows[index];
    add_line(left, row.left, row.left_spans, index);
    add_line(right, row.right, row.right_spans, index);
  }
  return {{std::move(left), std::move(right)}, std::move(diff)};
}

}  // namespace tilescope::gui
