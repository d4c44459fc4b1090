#include <map>
#include <tuple>
#include <utility>

#include "compiler/toolchain/listings.h"
#include "compiler/toolchain/scan.h"
#include "compiler/toolchain/unlocated.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

/// Follows .file and .loc directives.
class Locations {
 public:
  explicit Locations(const std::vector<std::string_view>& lines) : files_(files_of_ptx(lines)) {}

  /// The place that a .loc line names, with its callers.
  ListingLine read(std::string_view line) {
    std::string_view rest = after(line, ".loc");
    const Key key = take_key(rest);
    ListingLine place{.source = position(key)};
    if (place.source.line == 0) return {};
    if (std::string_view call = after(rest.substr(0, rest.find("//")), "inlined_at"); !call.empty()) {
      // The call's own callers are those of the latest .loc that named it.
      const Key call_key = take_key(call);
      place.callers = callers_[call_key];
      place.callers.insert(place.callers.begin(), position(call_key));
    } else {
      place.callers = callers_in_comment(rest);
    }
    callers_[key] = place.callers;
    return place;
  }

 private:
  using Key = std::tuple<int, int, int>;

  static Key take_key(std::string_view& text) {
    return {take_number(text).value_or(0), take_number(text).value_or(0), take_number(text).value_or(0)};
  }

  SourcePosition position(const Key& key) { return {files_[std::get<0>(key)], std::get<1>(key), std::get<2>(key)}; }

  /// Where LLVM writes no inlined_at, it still comments: "// a.py:4:18 @[ b.py:11:22 @[ b.py:30 ] ]".
  std::vector<SourcePosition> callers_in_comment(std::string_view comment) const {
    std::vector<SourcePosition> callers;
    for (comment = after(comment, " @[ "); !comment.empty(); comment = after(comment, " @[ ")) {
      std::string_view name = comment.substr(0, std::min(comment.find(" @[ "), comment.find(" ]")));
      SourcePosition caller;
      for (int part = 0; part < 2 && contains(name, ":"); ++part) {
        std::string_view digits = name.substr(name.rfind(':') + 1);
        const std::optional<int> number = take_number(digits);
        if (!number || !digits.empty()) break;
        caller.column = std::exchange(caller.line, *number);
        name = name.substr(0, name.rfind(':'));
      }
      caller.file = full_path(std::string(name));
      if (caller.line != 0) callers.push_back(std::move(caller));
    }
    return callers;
  }

  std::string full_path(const std::string& name) const {
    for (const auto& [index, path] : files_) {
      if (path.ends_with("/" + name)) return path;
    }
    return name;
  }

  std::map<int, std::string> files_;
  std::map<Key, std::vector<SourcePosition>> callers_;
};

/// Drops the tables that end the text. The names in .debug_str stay, since .loc lines may refer to them.
void drop_debug_tables(std::vector<std::string_view>& lines) {
  size_t code_end = lines.size();
  while (code_end > 0 && !lines[code_end - 1].starts_with('}')) --code_end;
  size_t kept = code_end;
  bool in_table = false;
  for (size_t i = code_end; i < lines.size(); ++i) {
    const std::string_view line = lines[i];
    if (is_ptx_directive(line, ".section")) in_table = contains(line, ".debug_") && !contains(line, ".debug_str");
    if (!in_table) lines[kept++] = line;
    if (trim(line.substr(0, line.find("//"))).ends_with('}')) in_table = false;
  }
  while (kept > 0 && trim(lines[kept - 1]).empty()) --kept;
  lines.resize(kept);
}

bool starts_function(std::string_view line) {
  return line.starts_with('.') && (contains(line, ".entry ") || contains(line, ".func "));
}

}  // namespace

bool is_ptx_directive(std::string_view line, std::string_view name) {
  line = trim(line);
  return line.starts_with(name) && line.size() > name.size() && (line[name.size()] == ' ' || line[name.size()] == '\t');
}

std::map<int, std::string> files_of_ptx(const std::vector<std::string_view>& lines) {
  std::map<int, std::string> files;
  for (const std::string_view line : lines) {
    if (!is_ptx_directive(line, ".file")) continue;
    std::string_view rest = after(line, ".file");
    const int index = take_number(rest).value_or(0);
    const std::string first = take_quoted(rest, 8);
    files[index] = trim(rest).starts_with('"') ? join_path(first, take_quoted(rest, 8)) : first;
  }
  return files;
}

Listing ptx_listing(std::string_view ptx) {
  std::vector<std::string_view> texts = split_lines(ptx);
  Locations locations(texts);
  drop_debug_tables(texts);

  Listing listing{"ptx"};
  ListingLine place;
  size_t function_start = 0;
  for (const std::string_view text : texts) {
    if (starts_function(text)) function_start = listing.lines.size();
    if (is_ptx_directive(text, ".loc")) place = locations.read(text);
    ListingLine& line = listing.lines.emplace_back(trim(text).empty() ? ListingLine() : place);
    line.text = text;
    if (text.starts_with('}')) {
      locate_remaining(std::span(listing.lines).subspan(function_start));
      place = {};
    }
  }
  return listing;
}

}  // namespace tilescope::toolchain
