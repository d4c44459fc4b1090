#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilescope::gui {

struct SearchQuery {
  std::string text;
  bool match_case = false;  ///< Without it, case counts only if the text has a capital.
  bool whole_word = false;
  bool is_pattern = false;  ///< A regular expression, in which ^ and $ mean the ends of a line.
  /// In that of a pattern, \1 and $1 stand for a group, \n and \t for a line end and a tab, and \\ for a backslash.
  std::optional<std::string> replacement;
  std::string line_end = "\n";

  bool operator==(const SearchQuery&) const = default;
};

/// In bytes.
struct TextRange {
  int start = 0;
  int end = 0;

  bool operator==(const TextRange&) const = default;
};

struct SearchResult {
  std::vector<TextRange> matches;         ///< In order, and none overlaps another.
  std::vector<std::string> replacements;  ///< One for each, if the query has a replacement.
  std::string error;                      ///< Why the query cannot be answered.
};

/// `text` is UTF-8. Once `dropped` is set, the result is worthless.
SearchResult search_text(std::string_view text, const SearchQuery& query, const std::atomic<bool>& dropped);

/// What takes the place of the text from the start of the first match to the end of the last.
std::string replaced_span(std::string_view text, const SearchResult& result);

/// A letter, a digit, an underscore, or any part of a character beyond ASCII.
constexpr bool is_word_byte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// Only ASCII letters change.
std::string lower_case(std::string_view text);

}  // namespace tilescope::gui
