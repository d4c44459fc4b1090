#pragma once

#include <string>
#include <vector>

#include "core/diff/comparison.h"

// The texts of a comparison that the terminal and the window share.

namespace tilescope {

/// One line of the table that a diff opens with.
struct SummaryRow {
  std::string section;             ///< "resources", "instructions", "vector widths" or "tensor instructions".
  std::string name;                ///< "registers", "float", "global load, 128-bit", "HMMA.16816.F32".
  std::vector<std::string> cells;  ///< One for each of Comparison::sides; "-" where it is not known.
  std::string change;              ///< Of two sides that differ: "+8", "-16 KiB". Otherwise "".
  bool differs = false;
  bool worse = false;  ///< Some side has more registers, spills or shared memory than the first.

  bool operator==(const SummaryRow&) const = default;
};

/// By section. A row that would be zero on every side is left out, except among the resources.
std::vector<SummaryRow> summary_rows(const Comparison& comparison);

/// "A", "B", ... for the group that holds the variant; "" if none does.
std::string group_name(const CodeGroups& groups, int variant);

/// "14 changed, 96 → 104 lines of sass".
std::string source_change_text(const SourceChange& change);

}  // namespace tilescope
