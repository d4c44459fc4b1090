#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tilescope::python {

struct CodePoint {
  char32_t value = 0;
  size_t bytes = 0;  ///< 0 if the text is empty or not UTF-8.
};

CodePoint first_code_point(std::string_view text);
void append_code_point(std::string& text, char32_t value);

constexpr bool is_continuation_byte(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

size_t count_code_points(std::string_view text);
std::vector<std::string_view> split_code_points(std::string_view text);

}  // namespace tilescope::python
