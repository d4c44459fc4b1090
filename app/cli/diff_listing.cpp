#include "app/cli/diff_listing.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/cli/terminal.h"
#include "app/cli/text_width.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

constexpr size_t kSourceWidth = 90;

std::string marked_text(std::string_view text, const std::vector<TextSpan>& spans, Style line, Style token) {
  std::string painted;
  size_t done = 0;
  for (const TextSpan& span : spans) {
    if (span.begin < done || span.end > text.size()) continue;
    painted += out().paint(line, text.substr(done, span.begin - done));
    painted += out().paint(token, text.substr(span.begin, span.end - span.begin));
    done = span.end;
  }
  return painted + out().paint(line, text.substr(done));
}

class Printer {
 public:
  Printer(const ListedSide& left, const ListedSide& right, const ListingDiff& diff)
      : left_(left),
        right_(right),
        rows_(diff.rows),
        width_(std::to_string(std::max(left.listing.lines.size(), right.listing.lines.size())).size()) {}

  std::string heading(const Hunk& hunk) const {
    std::string source;
    for (const bool or_moved : {false, true}) {
      for (int i = hunk.begin; i < hunk.end && source.empty(); ++i) {
        const DiffRow& row = rows_[i];
        if (!row.is_difference() || (row.kind == RowKind::Moved && !or_moved)) continue;
        source = row.right != kNoLine ? source_text(right_, row.right) : source_text(left_, row.left);
      }
    }
    return out().paint(Style::Info, "@@") + (source.empty() ? "" : " " + out().paint(Style::Dim, source)) + '\n';
  }

  std::string row_text(const DiffRow& row) const {
    if (!row.is_difference()) {
      if (row.right == kNoLine) return numbers(row.left, kNoLine) + "  " + line(left_, row.left) + '\n';
      return numbers(row.left, row.right) + "  " + line(right_, row.right) + '\n';
    }
    const bool only_moved = row.kind == RowKind::Moved;
    std::string text;
    if (row.left != kNoLine) {
      const Style style = only_moved ? Style::Moved : Style::Removed;
      text += numbers(row.left, kNoLine) + out().paint(style, only_moved ? "< " : "- ") +
              marked_text(line(left_, row.left), row.left_spans, style, Style::RemovedToken) + remark(row) + '\n';
    }
    if (row.right != kNoLine) {
      const Style style = only_moved ? Style::Moved : Style::Added;
      text += numbers(kNoLine, row.right) + out().paint(style, only_moved ? "> " : "+ ") +
              marked_text(line(right_, row.right), row.right_spans, style, Style::AddedToken) + remark(row) + '\n';
    }
    return text;
  }

 private:
  static std::string line(const ListedSide& side, int index) { return printable(side.listing.lines[index].text); }

  static std::string source_text(const ListedSide& side, int index) {
    const ListingLine& listed = side.listing.lines[index];
    // A line of a library is known to the user by the call that led there.
    std::vector<SourcePosition> places{listed.source};
    places.insert(places.end(), listed.callers.begin(), listed.callers.end());
    for (const SourcePosition& place : places) {
      const SourceText* source = side.build.source(place.file);
      if (source == nullptr || place.line < 1) continue;
      const std::vector<std::string_view> lines = split_lines(source->text);
      if (place.line > lines.size()) continue;
      return printable(fmt::format("{}:{}  {}", file_name_of(place.file), place.line,
                                   shortened(trim(lines[place.line - 1]), kSourceWidth)));
    }
    return {};
  }

  std::string numbers(int left, int right) const {
    const auto number = [](int index) { return index == kNoLine ? "" : std::to_string(index + 1); };
    return out().paint(Style::Dim, fmt::format("{:>{}} {:>{}} ", number(left), width_, number(right), width_));
  }

  std::string remark(const DiffRow& row) const {
    if (row.partner == kNoLine) return {};
    const DiffRow& other = rows_[row.partner];
    return out().paint(Style::Dim, row.left != kNoLine ? fmt::format("  (moved to {})", other.right + 1)
                                                       : fmt::format("  (moved from {})", other.left + 1));
  }

  const ListedSide& left_;
  const ListedSide& right_;
  const std::vector<DiffRow>& rows_;
  size_t width_;
};

}  // namespace

ListingText listing_diff_text(const ListedSide& left, const ListedSide& right, const ListingDiff& diff,
                              const ListingView& view) {
  const Printer printer(left, right, diff);
  ListingText result{.differences_left = static_cast<int>(std::ranges::count_if(diff.rows, &DiffRow::is_difference))};
  const int context = static_cast<int>(std::min(view.context, diff.rows.size()));
  size_t lines = 0;
  for (const Hunk& hunk : hunks_of(diff, context, view.with_moved)) {
    if (lines + context + 1 >= view.most_lines) break;
    result.text += printer.heading(hunk);
    ++lines;
    for (int i = hunk.begin; i < hunk.end && lines < view.most_lines; ++i) {
      const DiffRow& row = diff.rows[i];
      if (row.kind == RowKind::Ignored && context < diff.rows.size()) continue;
      const std::string text = printer.row_text(row);
      result.text += text;
      lines += std::ranges::count(text, '\n');
      if (row.is_difference()) --result.differences_left;
    }
  }
  return result;
}

}  // namespace tilescope::cli
