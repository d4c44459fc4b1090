#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/listing.h"

// An edited comment moves source lines and changes nothing else. These carry what was built over to the new lines.

namespace tilescope::toolchain {

/// A number for each of some lines of source files: its new line, or its rank among them.
using LineMap = std::map<std::pair<std::string, int>, int>;

/// Numbers the lines of each file from 1, in order. Two builds that differ only in where their lines are have the same
/// ranks, and so does everything that depends on which lines are equal or which come first.
void rank_lines(LineMap& lines);

/// The lines, in order, as text that `moves_from` reads.
std::string lines_text(const LineMap& lines);
/// From the lines that `text` was made of to those of the same rank in `lines`. Empty if none has moved.
LineMap moves_from(std::string_view text, const LineMap& lines);

/// The lines that the .loc directives name, ranked.
LineMap lines_of_ptx(std::string_view ptx);

/// These two leave a line that is not in the map as it is. The PTX loses the comments on its .loc directives.
std::string move_lines_in_ptx(std::string_view ptx, const LineMap& moves);
void move_lines(Listing& listing, const LineMap& moves);

/// The cubin that ptxas makes once the lines of its PTX have moved. Nothing if it has a line that is not in the map,
/// other debug information, or a shape that is not known here.
std::optional<std::string> move_lines_in_cubin(std::string_view cubin, const LineMap& moves);

}  // namespace tilescope::toolchain
