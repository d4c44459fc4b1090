#include <fmt/core.h>

#include <map>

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

}  // namespace

Listing sass_listing(std::string_view disassembly, const Listing& ptx) {
  Listing listing{"sass"};
  std::vector<ListingLine>& lines = listing.lines;
  std::map<std::string_view, int> first_calls;
  int ptx_line = 0;
  size_t located = 0;
  for (const std::string_view raw : split_lines(disassembly)) {
    const std::string_view text = trim(raw);
    std::string_view rest = text.starts_with("/*") ? text.substr(2) : std::string_view();
    if (text.starts_with("//## File")) {
      ptx_line = number_after(text, "\", line ").value_or(0);
    } else if (is_label(text)) {
      // The assembler's own subroutines, such as the slow path of a division, belong to the line that calls them.
      const auto call = first_calls.find(text.substr(0, text.size() - 1));
      if (call != first_calls.end()) ptx_line = call->second;
      lines.push_back({std::string(text)});
    } else if (const std::optional<int> address = take_number(rest, 16); address && rest.starts_with("*/")) {
      lines.push_back({.text = instruction_text(trim(rest.substr(2))), .address = *address});
      if (const std::string_view callee = callee_of(rest); !callee.empty()) first_calls.try_emplace(callee, ptx_line);
      const bool is_known = ptx_line >= 1 && ptx_line <= ptx.lines.size();
      if (is_known) lines.back().ptx_line = ptx_line;
      // The labels before an instruction share its source.
      for (; located < lines.size(); ++located) {
        if (!is_known) continue;
        lines[located].source = ptx.lines[ptx_line - 1].source;
        lines[located].callers = ptx.lines[ptx_line - 1].callers;
      }
    }
  }
  lines.resize(located);
  return listing;
}

}  // namespace tilescope::toolchain
