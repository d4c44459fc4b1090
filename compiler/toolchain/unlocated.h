#pragma once

#include <span>

#include "core/listing.h"

namespace tilescope::toolchain {

/// Gives a source to the lines of one function of LLVM IR or PTX that the optimiser left with none: that of the first
/// later line to use the %value that the line defines, else that of the next line, else that of the one before.
/// Blank lines stay as they are.
void locate_remaining(std::span<ListingLine> function);

}  // namespace tilescope::toolchain
