#pragma once

#include <string>
#include <string_view>

namespace tilescope {

/// In double quotes, with escapes.
std::string toml_string(std::string_view text);

/// Bare, if TOML allows that.
std::string toml_key(std::string_view name);

constexpr bool is_bare_key_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-';
}

}  // namespace tilescope
