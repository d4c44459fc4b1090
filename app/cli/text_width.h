#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tilescope::cli {

std::vector<std::string_view> code_points(std::string_view text);

/// The cells that text takes in a terminal: two for a Chinese character, none for a combining accent or a colour code.
size_t width_of(std::string_view text);

/// `text` cut to `width` cells, with "..." at the end if it was longer.
std::string shortened(std::string_view text, size_t width);

}  // namespace tilescope::cli
