#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tilescope::toolchain {

/// The CUPTI libraries to try, in the order of tools.h and then by the loader's own search. TILESCOPE_CUPTI replaces
/// all.
std::vector<std::string> cupti_candidates();

/// What to do when none of them suits a driver for that CUDA (13000 for 13.0).
std::string cupti_cure(std::optional<int> driver_version);

}  // namespace tilescope::toolchain
