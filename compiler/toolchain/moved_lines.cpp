#include "compiler/toolchain/moved_lines.h"

#include <functional>

#include "compiler/toolchain/listings.h"
#include "compiler/toolchain/scan.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

using Renumbering = std::function<int(const std::string& file, int line)>;

int moved(const LineMap& moves, const std::string& file, int line) {
  const auto found = moves.find({file, line});
  return found == moves.end() ? line : found->second;
}

std::string renumber_ptx(std::string_view ptx, const Renumbering& renumber) {
  const std::vector<std::string_view> lines = split_lines(ptx);
  std::map<int, std::string> files = files_of_ptx(lines);
  std::string text;
  text.reserve(ptx.size());
  for (std::string_view rest : lines) {
    // ".loc FILE LINE COLUMN, function_name NAME, inlined_at FILE LINE COLUMN"
    const auto renumber_after = [&](std::string_view word) {
      std::string_view numbers = after(rest, word);
      const std::optional<int> file = take_number(numbers);
      const size_t head = rest.size() - numbers.size();
      const std::optional<int> line = take_number(numbers);
      if (!file || !line) return;
      text.append(rest.substr(0, head)).append(" ").append(std::to_string(renumber(files[*file], *line)));
      rest = numbers;
    };
    if (is_ptx_directive(rest, ".loc")) {
      if (const size_t comment = rest.find("//"); comment != std::string_view::npos) {
        rest = rest.substr(0, rest.find_last_not_of(" \t", comment - 1) + 1);
      }
      renumber_after(".loc");
      renumber_after("inlined_at");
    }
    text.append(rest).append("\n");
  }
  return text;
}

}  // namespace

void rank_lines(LineMap& lines) {
  // Line 0 means that there is none, wherever the others are.
  std::erase_if(lines, [](const auto& entry) { return entry.first.second == 0; });
  std::map<std::string_view, int> counts;
  for (auto& [line, rank] : lines) rank = ++counts[line.first];
}

std::string lines_text(const LineMap& lines) {
  std::string text;
  for (const auto& [line, rank] : lines) text += std::to_string(line.second) + " ";
  return text;
}

LineMap moves_from(std::string_view text, const LineMap& lines) {
  LineMap moves;
  if (text == lines_text(lines)) return moves;
  for (const auto& [line, rank] : lines) moves[{line.first, take_number(text).value_or(0)}] = line.second;
  return moves;
}

LineMap lines_of_ptx(std::string_view ptx) {
  LineMap lines;
  renumber_ptx(ptx, [&](const std::string& file, int line) { return lines[{file, line}]; });
  rank_lines(lines);
  return lines;
}

std::string move_lines_in_ptx(std::string_view ptx, const LineMap& moves) {
  return renumber_ptx(ptx, [&](const std::string& file, int line) { return moved(moves, file, line); });
}

void move_lines(Listing& listing, const LineMap& moves) {
  if (moves.empty()) return;
  for (ListingLine& line : listing.lines) {
    line.source.line = moved(moves, line.source.file, line.source.line);
    for (SourcePosition& caller : line.callers) caller.line = moved(moves, caller.file, caller.line);
  }
}

}  // namespace tilescope::toolchain
