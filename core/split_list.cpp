#include "core/split_list.h"

#include "core/text.h"

namespace tilescope {
namespace {

struct Split {
  std::vector<std::string_view> parts;
  bool pairs_up = true;
};

Split split_at_commas(std::string_view text) {
  Split split;
  size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote != 0) {
      if (c == '\\') ++i;
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (c == '(' || c == '[' || c == '{') {
      ++depth;
    } else if (c == ')' || c == ']' || c == '}') {
      split.pairs_up &= --depth >= 0;
    } else if (c == ',' && depth == 0) {
      split.parts.push_back(trim(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  split.parts.push_back(trim(text.substr(start)));
  split.pairs_up &= depth == 0 && quote == 0;
  return split;
}

}  // namespace

std::vector<std::string> split_list(std::string_view text) {
  const Split split = split_at_commas(text);
  return {split.parts.begin(), split.parts.end()};
}

std::optional<std::vector<std::string_view>> split_items(std::string_view text) {
  Split split = split_at_commas(text);
  if (!split.pairs_up) return std::nullopt;
  if (split.parts.back().empty()) split.parts.pop_back();
  return split.parts;
}

}  // namespace tilescope
