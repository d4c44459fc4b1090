#include "app/cli/diagnostics.h"

#include <fmt/core.h>

#include "app/cli/terminal.h"
#include "app/cli/text_width.h"
#include "core/report_text.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

constexpr size_t kExcerptWidth = 140;
constexpr size_t kMostCallers = 8;

Style style_of(Severity severity) {
  return severity == Severity::Error ? Style::Bad : severity == Severity::Warning ? Style::Caution : Style::Info;
}

/// The line as it was compiled, cut to a window round the column if it is very long.
std::string excerpt(const Report& report, const SourcePosition& position, Style style) {
  const SourceText* source = report.source(position.file);
  if (source == nullptr || position.line < 1) return {};
  const std::vector<std::string_view> lines = split_lines(source->text);
  if (position.line > lines.size()) return {};

  const std::vector<std::string_view> points = code_points(lines[position.line - 1]);
  const size_t column = std::min<size_t>(std::max(position.column - 1, 0), points.size());
  const size_t first = column >= kExcerptWidth ? column - kExcerptWidth / 2 : 0;
  const size_t last = std::min(first + kExcerptWidth, points.size());
  std::string shown = first > 0 ? "..." : "";
  std::string padding(shown.size(), ' ');
  for (size_t i = first; i < last; ++i) {
    shown += points[i];
    if (i < column) padding += points[i] == "\t" ? "\t" : std::string(width_of(printable(points[i])), ' ');
  }
  if (last < points.size()) shown += "...";

  const auto margin = [](const std::string& label) { return err().paint(Style::Dim, fmt::format("{:>5} | ", label)); };
  std::string text = margin(std::to_string(position.line)) + printable(shown) + '\n';
  if (position.column > 0) text += margin("") + padding + err().paint(style, "^") + '\n';
  return text;
}

std::string full_text(const Diagnostic& diagnostic, const Report& report) {
  const Style style = style_of(diagnostic.severity);
  const std::string place = printable(position_text(diagnostic.position));
  const std::string message = printable(diagnostic.message);
  const std::vector<std::string_view> lines = split_lines(message);
  std::string text =
      fmt::format("{} {} {} {}\n", err().paint(Style::Bold, (place.empty() ? "tilescope" : place) + ":"),
                  err().paint(style, std::string(name_of(diagnostic.severity)) + ":"),
                  lines.empty() ? "" : lines.front(), err().paint(Style::Dim, "[" + printable(diagnostic.code) + "]"));
  text += excerpt(report, diagnostic.position, style);
  for (size_t i = 1; i < lines.size(); ++i) text += fmt::format("    {}\n", lines[i]);

  const std::vector<SourcePosition>& callers = diagnostic.callers;
  for (size_t i = 0; i < callers.size(); ++i) {
    // The outermost call is always shown: it is the one in the user's kernel.
    if (i == kMostCallers && i + 1 < callers.size()) {
      text += fmt::format("  ... {} more calls\n", callers.size() - 1 - i);
      i = callers.size() - 1;
    }
    text += "  called from " + printable(position_text(callers[i])) + '\n' + excerpt(report, callers[i], Style::Info);
  }
  return text;
}

}  // namespace

void print_diagnostics(const Report& report) {
  for (const Diagnostic& diagnostic : report.diagnostics) err().write(full_text(diagnostic, report));
}

}  // namespace tilescope::cli
