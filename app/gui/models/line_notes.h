#pragma once

#include <map>
#include <string>

#include "app/gui/models/profile_history.h"

// What a profile has to say beside the lines of a text. Nothing is said of code other than that which was profiled.

namespace tilescope::gui {

struct LineNote {
  double share = 0;         ///< Of the stall samples.
  std::string heat;         ///< That share and its reasons; "" with no samples.
  std::string instruction;  ///< Of a SASS instruction: its live registers and control bits.
};

/// By the index of the line.
using LineNotes = std::map<int, LineNote>;

/// Empty unless the profiled build has the very same listing.
LineNotes notes_on_listing(const ProfileRecord& record, const Listing& listing);

/// A line that has moved keeps its note, and one that has been changed loses it.
LineNotes notes_on_document(const ProfileRecord& record, const Document& document);

double largest_share(const LineNotes& notes);
std::vector<int> lines_above(const LineNotes& notes, double share);
/// Of the sorted `lines`. Nothing if none of them has samples.
std::optional<int> hottest_among(const LineNotes& notes, const std::vector<int>& lines);

/// "34%", "2.5%", "<0.1%".
std::string percent_text(double share);

}  // namespace tilescope::gui
