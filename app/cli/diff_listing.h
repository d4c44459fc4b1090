#pragma once

#include <cstdint>
#include <string>

#include "core/diff/listing_diff.h"
#include "core/report.h"

namespace tilescope::cli {

/// One listing of a diff, and the build whose sources it is linked to.
struct ListedSide {
  const Listing& listing;
  const Report& build;
};

struct ListingView {
  size_t context = 3;
  size_t most_lines = SIZE_MAX;
  bool with_moved = true;  ///< False shows a line that only moved just where it lies near a change.
};

struct ListingText {
  std::string text;
  int differences_left = 0;  ///< The differing rows that did not fit, or only moved.
};

/// The hunks of a diff, one side's lines above the other's, each hunk under the source line that it comes from.
ListingText listing_diff_text(const ListedSide& left, const ListedSide& right, const ListingDiff& diff,
                              const ListingView& view);

}  // namespace tilescope::cli
