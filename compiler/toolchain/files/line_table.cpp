#include "compiler/toolchain/files/line_table.h"

#include <algorithm>
#include <set>
#include <span>

#include "compiler/toolchain/files/dwarf_lines.h"

namespace tilescope::toolchain {
namespace {

/// tileiras gives line N of a block of inline PTX the source line N below the true one, and what follows the block
/// keeps the last of those.
void undo_inline_offsets(std::span<ListingLine> lines) {
  int offset = -1;  // From the latest opening brace, while that is open.
  SourcePosition shifted;
  int true_line = 0;
  std::set<int> seen;
  for (ListingLine& line : lines) {
    if (line.text.empty()) continue;
    offset = line.text == "{" ? 0 : line.text == "}" || offset < 0 ? -1 : offset + 1;
    if (line.source.line == 0) continue;
    if (offset > 0 && seen.contains(line.source.line - offset)) {
      shifted = line.source;
      true_line = line.source.line - offset;
    }
    if (line.source == shifted) {
      line.source.line = true_line;
    } else {
      shifted = {};
      seen.insert(line.source.line);
    }
  }
}

/// Each .loc directive has left an empty line, so the lines between two of those share their source.
void fill_runs(std::span<ListingLine> lines) {
  const auto is_gap = [](const ListingLine& line) { return line.text.empty() || line.text == "}"; };
  for (auto start = lines.begin(); start != lines.end();) {
    const auto end = std::find_if(start + 1, lines.end(), is_gap);
    const auto known = std::find_if(start, end, [](const ListingLine& line) { return line.source.line != 0; });
    for (auto line = start; known != end && line != end; ++line) {
      if (is_gap(*line) || line->source.line != 0) continue;
      line->source = known->source;
      line->callers = known->callers;
    }
    start = end;
  }
}

}  // namespace

void link_embedded_ptx(std::string_view source_table, std::string_view ptx_table, bool is_from_tileiras, Listing& ptx) {
  using Row = LineTable::Row;
  const LineTable sources(source_table);
  const LineTable instructions(ptx_table);
  if (sources.sequences.size() == 1 && instructions.sequences.size() == 1) {
    const std::vector<Row>& rows = sources.sequences.front().rows;
    if (!std::ranges::is_sorted(rows, {}, &Row::address)) return;
    for (const Row& instruction : instructions.sequences.front().rows) {
      const auto next = std::ranges::upper_bound(rows, instruction.address, {}, &Row::address);
      if (next == rows.begin() || instruction.line < 1 || instruction.line > ptx.lines.size()) continue;
      ListingLine& line = ptx.lines[instruction.line - 1];
      if (line.source.line != 0) continue;
      line.source = sources.position(*std::prev(next));
      line.callers = sources.callers(sources.sequences.front(), *std::prev(next));
    }
  }
  const auto body = std::ranges::find(ptx.lines, "{", &ListingLine::text);
  if (is_from_tileiras && body != ptx.lines.end()) undo_inline_offsets({body + 1, ptx.lines.end()});
  fill_runs(ptx.lines);
}

}  // namespace tilescope::toolchain
