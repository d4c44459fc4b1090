#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tilescope {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The lines of `text` without their LF or CRLF ends. The views point into `text`.
std::vector<std::string_view> split_lines(std::string_view text);

std::string_view trim(std::string_view text);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Whether `word` is in `list`, in which each word has a space on both sides.
bool is_listed(std::string_view list, std::string_view word);

/// "; did you mean 'x'?" for the candidate nearest to `name`, or "" if none is near.
std::string suggest_nearest(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace tilescope
