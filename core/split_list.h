#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tilescope {

/// Splits at the commas outside brackets and quotes, and trims the parts.
std::vector<std::string> split_list(std::string_view text);

}  // namespace tilescope
