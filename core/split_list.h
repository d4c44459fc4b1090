#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilescope {

/// Splits at the commas outside brackets and quotes, and trims the parts.
std::vector<std::string> split_list(std::string_view text);

/// The same, less an empty last part. Absent if the brackets or the quotes do not pair up.
std::optional<std::vector<std::string_view>> split_items(std::string_view text);

}  // namespace tilescope
