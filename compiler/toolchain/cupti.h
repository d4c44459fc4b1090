#pragma once

#include <string>
#include <vector>

namespace tilescope::toolchain {

/// The CUPTI libraries to try, in the order of tools.h and then by the loader's own search. TILESCOPE_CUPTI replaces
/// all.
std::vector<std::string> cupti_candidates();

}  // namespace tilescope::toolchain
