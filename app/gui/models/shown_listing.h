#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "app/gui/models/build.h"
#include "app/gui/models/listing_look.h"
#include "app/gui/models/syntax.h"

namespace tilescope::gui {

/// What the filters leave of a listing. A row is a line of that text; rows and lines count from 0.
struct ShownListing {
  std::shared_ptr<const StageOutput> output;
  ListingOptions options;
  Syntax syntax = Syntax::Plain;
  std::vector<int> lines;                                ///< By row.
  int instructions = 0;                                  ///< Of SASS.
  std::map<std::string, std::vector<int>> source_lines;  ///< By file, in order: those that have a band here.

  const Listing& listing() const { return output->listing; }
  int rows() const { return static_cast<int>(lines.size()); }

  /// That of the line, or else of the next line that is shown, or else the last.
  int row_near(int line) const;
  /// Of those among the sorted `wanted` that are shown.
  std::vector<int> rows_of(const std::vector<int>& wanted) const;
  /// Where a byte of a line's own text is in its row.
  int column_of(int line, int offset) const;
};

/// Also gives the rows' `text`.
ShownListing filter_listing(std::shared_ptr<const StageOutput> output, const ListingOptions& options,
                            std::string& text);

}  // namespace tilescope::gui
