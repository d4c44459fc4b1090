#include "compiler/toolchain/mlir_listing.h"

#include <cctype>
#include <unordered_map>

#include "compiler/toolchain/scan.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

/// Bounds the nesting of a location and the length of its stack, since aliases may be cyclic or double at each step.
constexpr size_t kMaxDepth = 200;

/// A place and its callers, innermost first; empty if it is unknown.
using Stack = std::vector<SourcePosition>;

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '$' || c == '.';
}

/// Moves past any blanks, and then past `word` if that follows.
bool take_word(std::string_view& text, std::string_view word) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

/// The index just past the string that starts at `at`.
size_t end_of_string(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at + 1, text.size());
}

/// The index just past the `close` that matches the bracket at `at`.
size_t end_of_group(std::string_view text, size_t at, char close) {
  const char open = text[at];
  for (int depth = 0; at < text.size();) {
    const char c = text[at];
    at = c == '"' ? end_of_string(text, at) : at + 1;
    if (c == open) ++depth;
    if (c == close && --depth == 0) break;
  }
  return at;
}

class Locations {
 public:
  /// Takes the line if it defines an alias of a location, or of debug information that only locations name.
  bool add_alias(std::string_view line) {
    const size_t equals = line.find(" = ");
    if (!line.starts_with('#') || equals == std::string_view::npos) return false;
    const std::string_view value = line.substr(equals + 3);
    if (value.starts_with("loc(")) definitions_[line.substr(1, equals - 1)] = value;
    return value.starts_with("loc(") || line.starts_with("#di_");
  }

  /// Reads one location from the front of `text`.
  Stack take(std::string_view& text, size_t depth = 0) {
    if (depth > kMaxDepth) return {};
    if (take_word(text, "#")) return take_alias(text, depth);
    if (take_word(text, "loc(")) return take_enclosed(text, depth);
    if (take_word(text, "callsite(")) return take_call(text, depth);
    if (take_word(text, "fused")) return take_fused(text, depth);
    if (take_word(text, "unknown") || !text.starts_with('"')) return {};

    const std::string name = take_quoted(text, 16);
    if (take_word(text, "(")) return take_enclosed(text, depth);
    if (!take_word(text, ":")) return {};
    SourcePosition position{name, take_number(text).value_or(0)};
    if (take_word(text, ":")) position.column = take_number(text).value_or(0);
    if (take_word(text, "to ")) text.remove_prefix(std::min(text.find_first_not_of("0123456789:"), text.size()));
    return position.line > 0 ? Stack{position} : Stack();
  }

 private:
  Stack take_enclosed(std::string_view& text, size_t depth) {
    Stack stack = take(text, depth + 1);
    take_word(text, ")");
    return stack;
  }

  Stack take_alias(std::string_view& text, size_t depth) {
    size_t length = 0;
    while (length < text.size() && is_name_character(text[length])) ++length;
    const std::string_view name = text.substr(0, length);
    text.remove_prefix(length);
    const auto definition = definitions_.find(name);
    if (definition != definitions_.end() && resolved_.try_emplace(name).second) {
      std::string_view value = definition->second;
      resolved_[name] = take(value, depth + 1);
    }
    return resolved_[name];
  }

  Stack take_call(std::string_view& text, size_t depth) {
    Stack stack = take(text, depth + 1);
    take_word(text, "at");
    const Stack callers = take_enclosed(text, depth);
    if (stack.size() + callers.size() <= kMaxDepth) stack.insert(stack.end(), callers.begin(), callers.end());
    return stack;
  }

  /// Of several places, the first that is known stands for all.
  Stack take_fused(std::string_view& text, size_t depth) {
    if (text.starts_with('<')) text.remove_prefix(end_of_group(text, 0, '>'));
    Stack first;
    for (bool more = take_word(text, "["); more; more = take_word(text, ",")) {
      Stack stack = take(text, depth + 1);
      if (first.empty()) first = std::move(stack);
    }
    take_word(text, "]");
    return first;
  }

  std::unordered_map<std::string_view, std::string_view> definitions_;
  std::unordered_map<std::string_view, Stack> resolved_;
};

/// A line's own location is its last; any before it are those of arguments.
ListingLine read_line(std::string_view text, Locations& locations) {
  constexpr std::string_view kMarker = " loc(";
  ListingLine line;
  Stack stack;
  for (size_t at = 0; at < text.size();) {
    if (std::string_view rest = text.substr(at); rest.starts_with(kMarker)) {
      stack = locations.take(rest);
      at = end_of_group(text, at + kMarker.size() - 1, ')');
      continue;
    }
    const size_t end = text[at] == '"' ? end_of_string(text, at) : at + 1;
    line.text += text.substr(at, end - at);
    at = end;
  }
  if (stack.empty()) return line;
  line.source = stack.front();
  line.callers.assign(stack.begin() + 1, stack.end());
  return line;
}

/// An op's location is printed after its last region. This hands it to the op's other lines.
void locate_regions(std::vector<ListingLine>& lines) {
  std::vector<std::vector<size_t>> open_ops;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view text = trim(lines[i].text);
    const bool closes = text.starts_with('}') && !open_ops.empty();
    const bool opens = text.ends_with('{');
    if (opens && !closes) open_ops.emplace_back();
    if (opens || (text.starts_with('^') && !open_ops.empty())) open_ops.back().push_back(i);
    if (opens || !closes) continue;
    for (const size_t part : open_ops.back()) {
      if (lines[i].source.line == 0) break;
      lines[part].source = lines[i].source;
      lines[part].callers = lines[i].callers;
    }
    open_ops.pop_back();
  }
}

}  // namespace

Listing mlir_listing(std::string name, std::string_view module) {
  Locations locations;
  std::vector<std::string_view> texts = split_lines(module);
  std::erase_if(texts, [&](std::string_view text) { return locations.add_alias(text); });

  Listing listing{std::move(name)};
  std::vector<ListingLine>& lines = listing.lines;
  for (const std::string_view text : texts) {
    if (!text.empty() || !lines.empty()) lines.push_back(read_line(text, locations));
  }
  while (!lines.empty() && lines.back().text.empty()) lines.pop_back();
  locate_regions(lines);
  return listing;
}

}  // namespace tilescope::toolchain
