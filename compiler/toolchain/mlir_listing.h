#pragma once

#include <string>
#include <string_view>

#include "core/listing.h"

namespace tilescope::toolchain {

/// The stage `name` of MLIR printed with locations, inline or through aliases. Each `loc(...)` moves from the text into
/// its line's source and callers, and the aliases are left out. Every line of an op with regions has the op's location.
Listing mlir_listing(std::string name, std::string_view module);

}  // namespace tilescope::toolchain
