#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace tilescope {

/// The integer that `text` starts with, which is then moved past it. Nothing if there is none that fits.
template <typename Integer>
std::optional<Integer> take_integer(std::string_view& text, int base = 10) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

}  // namespace tilescope
