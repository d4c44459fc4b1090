#include "core/toml_depth.h"

#include <algorithm>

#include "core/text.h"

namespace tilescope {

std::optional<int> line_too_deep_for_toml(std::string_view text) {
  constexpr int kMostDots = 1000;
  constexpr int kUsualDots = 32;
  int number = 0;
  ptrdiff_t in_long_keys = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    // Through a list, the keys of many lines can lie inside each other. toml++ allows some 128 such lines.
    const ptrdiff_t in_keys = std::ranges::count(line.substr(0, line.rfind('=') + 1), '.');
    if (in_keys > kUsualDots) in_long_keys += in_keys;
    if (std::ranges::count(line, '.') > kMostDots || in_long_keys > 4 * kMostDots) return number;
  }
  return std::nullopt;
}

}  // namespace tilescope
