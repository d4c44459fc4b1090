#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

#include "compiler/toolchain/listings.h"
#include "compiler/toolchain/scan.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

/// Right-aligns the predicate, so that opcodes form a column.
std::string instruction_text(std::string_view text) {
  const size_t guard_size = text.starts_with('@') ? std::min(text.find(' '), text.size()) : 0;
  return fmt::format("{:>7} {}", text.substr(0, guard_size), trim(text.substr(guard_size)));
}

bool is_label(std::string_view line) {
  return line.ends_with(':') && !line.starts_with(".text.") && !contains(line, " ");
}

/// The label in "CALL.REL.NOINC `($__internal_0_div) ;", or "".
std::string_view callee_of(std::string_view instruction) {
  const std::string_view target = contains(instruction, "CALL") ? after(instruction, "`(") : std::string_view();
  return target.substr(0, target.find(')'));
}

/// Reads `"k.cu", line 7`.
SourcePosition take_place(std::string_view& text) {
  SourcePosition place{take_quoted(text, 8)};
  text = after(text, ", line ");
  place.line = take_number(text).value_or(0);
  return place;
}

/// From release 13.5 on, nvdisasm also labels each instruction that only the cubin's own tables mention.
void drop_unused_labels(std::vector<ListingLine>& lines) {
  constexpr std::string_view kPrefix = ".L_x_";
  std::set<std::optional<int>> used;
  for (const ListingLine& line : lines) {
    if (!line.address) continue;
    for (std::string_view rest = after(line.text, kPrefix); !rest.empty(); rest = after(rest, kPrefix)) {
      used.insert(take_number(rest));
    }
  }
  std::erase_if(lines, [&](const ListingLine& line) {
    return !line.address && line.text.starts_with(kPrefix) && !used.contains(number_after(line.text, kPrefix));
  });
}

/// Each instruction has the place that the comments before it name. With inlining there are several, innermost first.
Listing read_disassembly(std::string_view disassembly) {
  Listing listing{"sass"};
  std::vector<ListingLine>& lines = listing.lines;
  std::map<std::string_view, ListingLine> first_calls;
  ListingLine place;
  bool in_comments = false;
  size_t located = 0;
  for (const std::string_view raw : split_lines(disassembly)) {
    std::string_view text = trim(raw);
    std::string_view rest = text.starts_with("/*") ? text.substr(2) : std::string_view();
    const bool continues = std::exchange(in_comments, text.starts_with("//## File"));
    if (in_comments) {
      SourcePosition position = take_place(text);
      if (!continues) place = {.source = std::move(position)};
      if (contains(text, "inlined at")) place.callers.push_back(take_place(text));
    } else if (is_label(text)) {
      // The assembler's own subroutines, such as the slow path of a division, belong to the line that calls them.
      const auto call = first_calls.find(text.substr(0, text.size() - 1));
      if (call != first_calls.end()) place = call->second;
      lines.push_back({std::string(text)});
    } else if (const std::optional<int> address = take_number(rest, 16); address && rest.starts_with("*/")) {
      lines.push_back({.text = instruction_text(trim(rest.substr(2))), .address = *address});
      if (const std::string_view callee = callee_of(rest); !callee.empty()) first_calls.try_emplace(callee, place);
      // The labels before an instruction share its source.
      for (; located < lines.size(); ++located) {
        lines[located].source = place.source;
        lines[located].callers = place.callers;
      }
    }
  }
  lines.resize(located);
  drop_unused_labels(lines);
  return listing;
}

}  // namespace

Listing sass_listing(std::string_view disassembly, const Listing& ptx) {
  Listing listing = read_disassembly(disassembly);
  for (ListingLine& line : listing.lines) {
    const int number = std::exchange(line.source, {}).line;
    if (number < 1 || number > ptx.lines.size()) continue;
    if (line.address) line.ptx_line = number;
    line.source = ptx.lines[number - 1].source;
    line.callers = ptx.lines[number - 1].callers;
  }
  return listing;
}

Listing sass_listing_by_source(std::string_view disassembly) {
  Listing listing = read_disassembly(disassembly);
  for (ListingLine& line : listing.lines) {
    if (line.source.line == 0) line.source = {};
  }
  return listing;
}

}  // namespace tilescope::toolchain
