#include "compiler/layout/listing_syntax.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/text.h"

namespace tilescope::layout {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// Calls `stops(index, depth)` for each character outside strings until it returns true. A bracket has the depth of
/// what is round it.
template <typename Predicate>
size_t scan(std::string_view text, const Predicate& stops) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quoted && c == '\\') ++at;
    if (c == '"') quoted = !quoted;
    if (quoted || c == '"') continue;
    const bool is_arrow = c == '>' && at > 0 && text[at - 1] == '-';
    if ((c == ')' || c == ']' || c == '}' || c == '>') && !is_arrow) depth = std::max(0, depth - 1);
    if (stops(at, depth)) return at;
    if (c == '(' || c == '[' || c == '{' || c == '<') ++depth;
  }
  return kNowhere;
}

bool continues_name(unsigned char c) {
  return std::isalnum(c) != 0 || c >= 0x80 || std::string_view("_.$#-").find(static_cast<char>(c)) != kNowhere;
}

}  // namespace

size_t find_outside(std::string_view text, std::string_view mark) {
  return scan(text, [&](size_t at, int depth) { return depth == 0 && text.substr(at).starts_with(mark); });
}

std::vector<std::string_view> split_outside(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  if (trim(text).empty()) return parts;
  for (size_t end = find_outside(text, separator); end != kNowhere; end = find_outside(text, separator)) {
    parts.push_back(trim(text.substr(0, end)));
    text.remove_prefix(end + separator.size());
  }
  parts.push_back(trim(text));
  return parts;
}

std::string_view enclosed(std::string_view text, char open) {
  text.remove_prefix(std::min(text.find(open), text.size()));
  const size_t close = scan(text, [](size_t at, int depth) { return at > 0 && depth == 0; });
  return close == kNowhere ? std::string_view() : text.substr(1, close - 1);
}

std::vector<std::string_view> value_names(std::string_view text) {
  std::vector<std::string_view> names;
  scan(text, [&](size_t at, int /*depth*/) {
    if (text[at] == '%')
      names.emplace_back(text.begin() + at, std::find_if_not(text.begin() + at + 1, text.end(), continues_name));
    return false;
  });
  return names;
}

std::optional<int64_t> read_count(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() && number >= 0 ? std::optional(number) : std::nullopt;
}

Statement::Statement(std::string_view line) : rest(trim(line)) {
  if (const size_t equals = rest.find(" = "); rest.starts_with('%') && equals != kNowhere) {
    results = rest.substr(0, equals);
    rest.remove_prefix(equals + 3);
  }
  op = rest.substr(0, rest.find_first_of(" ("));
  rest.remove_prefix(op.size());
  if (op.size() > 2 && op.starts_with('"')) op = op.substr(1, op.size() - 2);
}

}  // namespace tilescope::layout
