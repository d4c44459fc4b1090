#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

// Small readers for the output of compilers. Each `take` moves its view past what it read.

namespace tilescope::toolchain {

/// What follows the first `marker`, or "".
inline std::string_view after(std::string_view text, std::string_view marker) {
  const size_t at = text.find(marker);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + marker.size());
}

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The number at the front, after any blanks.
inline std::optional<int> take_number(std::string_view& text, int base = 10) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

inline std::optional<int> number_after(std::string_view text, std::string_view marker) {
  text = after(text, marker);
  return take_number(text);
}

/// The next quoted string. LLVM IR escapes a byte with two hexadecimal digits, and PTX with three octal ones.
inline std::string take_quoted(std::string_view& text, int escape_base) {
  const size_t digits = escape_base == 16 ? 2 : 3;
  std::string value;
  for (text = after(text, "\""); !text.empty() && text.front() != '"';) {
    std::string_view escape = text.substr(1, digits);
    const std::optional<int> byte = text.front() == '\\' ? take_number(escape, escape_base) : std::nullopt;
    if (byte && escape.empty() && text.size() > digits) {
      value += static_cast<char>(*byte);
      text.remove_prefix(digits + 1);
      continue;
    }
    if (text.front() == '\\' && text.size() > 1) text.remove_prefix(1);
    value += text.front();
    text.remove_prefix(1);
  }
  if (!text.empty()) text.remove_prefix(1);
  return value;
}

/// Debug information names a file by a folder and a name, which may already be absolute.
inline std::string join_path(const std::string& folder, const std::string& name) {
  if (folder.empty() || name.starts_with('/')) return name;
  return folder.ends_with('/') ? folder + name : folder + "/" + name;
}

}  // namespace tilescope::toolchain
