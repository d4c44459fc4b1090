#pragma once

#include <string>
#include <string_view>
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

/// Splits at the commas outside brackets and quotes, and trims the parts.
std::vector<std::string> split_list(std::string_view text);

}  // namespace tilescope::cli
