#pragma once

// Enough of the syntax of the `layout` stage and of MLIR to find a line's values and types.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tilescope::layout {

/// The first `mark` that lies in no brackets and no string, or npos.
size_t find_outside(std::string_view text, std::string_view mark);

/// The parts between such separators, trimmed. None for a blank text.
std::vector<std::string_view> split_outside(std::string_view text, std::string_view separator = ",");

/// What the first `open` bracket encloses; "" if there is none.
std::string_view enclosed(std::string_view text, char open);

/// Every "%name" and "%name#1" outside strings.
std::vector<std::string_view> value_names(std::string_view text);

/// Nothing unless the whole text is a number that is not negative.
std::optional<int64_t> read_count(std::string_view text);

/// "%a, %b = op rest".
struct Statement {
  explicit Statement(std::string_view line);

  std::string_view results;
  std::string_view op;  ///< Without quotes.
  std::string_view rest;
};

}  // namespace tilescope::layout
