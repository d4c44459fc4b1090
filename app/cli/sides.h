#pragma once

#include <string>
#include <vector>

#include "core/job.h"

namespace tilescope::cli {

/// What the words of a `diff` give several of.
struct SideChoices {
  std::vector<std::string> files;  ///< Absolute paths.
  std::vector<std::string> toolchains;
  std::vector<std::string> archs;
  std::vector<std::string> varied;  ///< "NAME=A,B".
};

/// A saved report is one side, as it is. Several other files are paired with a list of as many toolchains or targets.
/// Everything else multiplies, the last list changing fastest. Throws InputError (`usage`).
std::vector<Side> combine_sides(const SideChoices& choices);

}  // namespace tilescope::cli
