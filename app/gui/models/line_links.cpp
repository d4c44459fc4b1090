#include "app/gui/models/line_links.h"

#include <algorithm>

#include "core/text.h"

namespace tilescope::gui {
namespace {

bool same_line(const SourcePosition& a, const SourcePosition& b) { return a.line == b.line && a.file == b.file; }

bool came_from(const ListingLine& line, const CallChain& chain) {
  const size_t depth = line.callers.size() + 1;
  const auto frame = [&](size_t i) -> const SourcePosition& { return i == 0 ? line.source : line.callers[i - 1]; };
  for (size_t start = 0; start < depth; ++start) {
    const size_t shared = std::min(chain.size(), depth - start);
    size_t agreed = 0;
    while (agreed < shared && same_line(frame(start + agreed), chain[agreed])) ++agreed;
    if (agreed == shared) return true;
  }
  return false;
}

}  // namespace

CallChain chain_of(const ListingLine& line) {
  if (line.source.line <= 0) return {};
  CallChain chain{line.source};
  chain.insert(chain.end(), line.callers.begin(), line.callers.end());
  return chain;
}

std::vector<int> lines_from(const Listing& listing, const CallChain& chain) {
  std::vector<int> found;
  if (chain.empty() || chain.front().line <= 0) return found;
  for (int i = 0; i < std::ssize(listing.lines); ++i) {
    if (came_from(listing.lines[i], chain)) found.push_back(i);
  }
  return found;
}

std::vector<int> instructions_from(const Listing& sass, int ptx_index) {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(sass.lines); ++i) {
    if (sass.lines[i].ptx_line == ptx_index + 1) found.push_back(i);
  }
  return found;
}

int follow_line(std::string_view from, std::string_view to, int line) {
  if (from == to) return line;
  const std::vector<std::string_view> before = split_lines(from);
  const std::vector<std::string_view> after = split_lines(to);
  const int old_count = static_cast<int>(before.size());
  const int new_count = static_cast<int>(after.size());
  if (line < 1 || line > old_count) return 0;

  const int shorter = std::min(old_count, new_count);
  int head = 0;
  while (head < shorter && before[head] == after[head]) ++head;
  int tail = 0;
  while (head + tail < shorter && before[old_count - 1 - tail] == after[new_count - 1 - tail]) ++tail;
  if (line <= head) return line;
  if (line > old_count - tail) return line + new_count - old_count;
  if (old_count == new_count && head + tail + 1 == old_count) return line;

  // Between several edits, only a line whose text is unique on both sides can be recognised.
  const std::string_view text = before[line - 1];
  if (std::ranges::count(before, text) != 1 || std::ranges::count(after, text) != 1) return 0;
  return static_cast<int>(std::ranges::find(after, text) - after.begin()) + 1;
}

}  // namespace tilescope::gui
