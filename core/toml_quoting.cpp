#include "core/toml_quoting.h"

#include <fmt/core.h>

#include <algorithm>

namespace tilescope {

std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const unsigned char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c < ' ' || c == 0x7F ? fmt::format("\\u{:04x}", c) : std::string(1, static_cast<char>(c));
  }
  return result + '"';
}

std::string toml_key(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, is_bare_key_character) ? std::string(name) : toml_string(name);
}

}  // namespace tilescope
