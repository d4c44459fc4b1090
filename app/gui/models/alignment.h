#pragma once

#include <array>
#include <string>
#include <vector>

#include "app/gui/models/kernel_source.h"
#include "core/diff/listing_diff.h"

namespace tilescope::gui {

/// Two listings laid out side by side, with a line of text on each side for every row of their diff.
struct Alignment {
  struct Half {
    std::string title;
    Listing listing;
    Texts texts;  ///< The sources that its line numbers refer to.

    std::string text;             ///< Blank in the rows that only the other side has.
    std::vector<TextSpan> marks;  ///< The changed tokens, in `text`.
    std::vector<int> rows;        ///< The row of each line of the listing.
  };

  std::array<Half, 2> halves;
  ListingDiff diff;

  /// The index of the line that a side has in a row, or kNoLine.
  int line_at(int side, int row) const;
};

/// Takes the title, listing and texts of each half. Too slow for the window's thread.
Alignment align(Alignment::Half left, Alignment::Half right);

}  // namespace tilescope::gui
