#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/diagnostic.h"

// Stall samples, summed from SASS instructions to the lines of each listing and of the source.

namespace tilescope {

struct Listing;
struct Report;

struct Heat {
  int64_t samples = 0;
  double share = 0;                          ///< Of all the samples.
  std::map<std::string, int64_t> by_reason;  ///< No zeros.

  /// "waiting for global memory 71%, issuing 12%": the `most` largest reasons.
  std::string reasons_text(size_t most = 3) const;
};

struct LineHeat {
  SourcePosition position;  ///< With no column.
  Heat own;                 ///< Of the instructions that this line gave.
  Heat inlined;             ///< Of those from the helpers that it calls.
};

/// The lines with any samples, the hottest `own` first. Empty if the report has no samples.
std::vector<LineHeat> source_heat(const Report& report);

/// One for each line of `listing`, which is one of the report's stages; empty if the report has no samples. In a stage
/// before PTX, what a place in the source has is given to the op there that most likely costs it.
std::vector<Heat> listing_heat(const Report& report, const Listing& listing);

/// Of the whole kernel.
Heat total_heat(const Report& report);

/// "long_scoreboard" is "waiting for global memory".
std::string stall_meaning(const std::string& reason);

}  // namespace tilescope
