#include "app/gui/models/line_links.h"

#include <algorithm>

#include "core/same_line.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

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

/// Whole chunks are compared first, as that is many times quicker.
constexpr size_t kChunk = 1024;

size_t shared_start(std::string_view a, std::string_view b) {
  const size_t most = std::min(a.size(), b.size());
  size_t size = 0;
  while (size + kChunk <= most && a.substr(size, kChunk) == b.substr(size, kChunk)) size += kChunk;
  while (size < most && a[size] == b[size]) ++size;
  return size;
}

size_t shared_end(std::string_view a, std::string_view b) {
  const size_t most = std::min(a.size(), b.size());
  size_t size = 0;
  const auto chunk = [&](std::string_view text) { return text.substr(text.size() - size - kChunk, kChunk); };
  while (size + kChunk <= most && chunk(a) == chunk(b)) size += kChunk;
  while (size < most && a[a.size() - 1 - size] == b[b.size() - 1 - size]) ++size;
  return size;
}

int count_line_ends(std::string_view text) {
  int count = 0;
  for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++count;
  return count;
}

}  // namespace

CallChain chain_of(const ListingLine& line) {
  if (line.source.line <= 0) return {};
  CallChain chain{line.source};
  chain.insert(chain.end(), line.callers.begin(), line.callers.end());
  return chain;
}

const SourcePosition* own_source(const ListingLine& line) {
  if (line.source.line <= 0) return nullptr;
  if (line.callers.empty() || line.source.file == line.callers.back().file) return &line.source;
  return &*std::ranges::find(line.callers, line.callers.back().file, &SourcePosition::file);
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
  const LineShift shift(from, to);
  if (!shift.is_doubtful(line)) return shift.forward(line);

  // Between several edits, only a line whose text is unique on both sides can be recognised.
  const std::vector<std::string_view> before = split_lines(from);
  const std::vector<std::string_view> after = split_lines(to);
  if (line > std::ssize(before)) return 0;
  const std::string_view text = before[line - 1];
  if (std::ranges::count(before, text) != 1 || std::ranges::count(after, text) != 1) return 0;
  return static_cast<int>(std::ranges::find(after, text) - after.begin()) + 1;
}

LineShift::LineShift(std::string_view from, std::string_view to) {
  for (std::string_view* text : {&from, &to}) {
    if (text->ends_with('\n')) text->remove_suffix(1);
  }
  const size_t start = shared_start(from, to);
  head_ = count_line_ends(from.substr(0, start));
  const size_t first = from.substr(0, start).rfind('\n') + 1;
  const std::string_view rest = from.substr(first);
  const std::string_view other = to.substr(first);
  const size_t end = shared_end(rest, other);
  tail_ = count_line_ends(rest.substr(rest.size() - end));
  from_count_ = head_ + tail_ + count_line_ends(rest.substr(0, rest.size() - end)) + 1;
  to_count_ = head_ + tail_ + count_line_ends(other.substr(0, other.size() - end)) + 1;
  // The lines in which the difference starts and ends may be whole in both.
  const auto ends_line = [](std::string_view text, size_t at) { return at == text.size() || text[at] == '\n'; };
  const auto starts_line = [end](std::string_view text) {
    return text.size() == end || text[text.size() - end - 1] == '\n';
  };
  if (ends_line(from, start) && ends_line(to, start)) ++head_;
  if (starts_line(rest) && starts_line(other)) ++tail_;
  tail_ = std::min(tail_, std::min(from_count_, to_count_) - head_);
}

bool LineShift::is_doubtful(int line) const {
  const bool is_one_line = from_count_ == to_count_ && head_ + tail_ + 1 == from_count_;
  return line > head_ && line <= from_count_ - tail_ && !is_one_line;
}

int LineShift::shifted(int line, int count, int other_count) const {
  if (line < 1 || line > count) return 0;
  if (line <= head_ || count == other_count) return line;
  return line > count - tail_ ? line + other_count - count : 0;
}

}  // namespace tilescope::gui
