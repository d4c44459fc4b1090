#pragma once

#include <string_view>
#include <vector>

#include "core/diagnostic.h"
#include "core/listing.h"

namespace tilescope::toolchain {

/// The file that NVRTC's log names for a fault in a name expression.
constexpr std::string_view kNameExpressionFile = "__nv_name_map";

/// The errors and warnings in NVRTC's log, with the instantiations that led to each as its callers. `ptx`, which may be
/// empty, places those of the built-in assembler. One that the log does not place has no position.
std::vector<Diagnostic> read_nvrtc_log(std::string_view log, const Listing& ptx);

}  // namespace tilescope::toolchain
