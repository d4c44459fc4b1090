#pragma once

#include <string_view>
#include <vector>

#include "core/listing.h"

namespace tilescope::gui {

/// A source line, then the calls through which it was inlined, innermost first. Columns are ignored.
using CallChain = std::vector<SourcePosition>;

/// Empty for a line that no source line produced.
CallChain chain_of(const ListingLine& line);

/// The indexes of the lines that came from `chain`: from its first line or a helper called there, and, as far as
/// both sides know their callers, through the same calls.
std::vector<int> lines_from(const Listing& listing, const CallChain& chain);

/// The indexes of the SASS instructions that the PTX line of that index became.
std::vector<int> instructions_from(const Listing& sass, int ptx_index);

/// Where `line` of the text `from` is in its edited version `to`, counting from 1; 0 if that cannot be told.
int follow_line(std::string_view from, std::string_view to, int line);

}  // namespace tilescope::gui
