#include "compiler/toolchain/nvrtc/nvrtc_log.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <span>

#include "compiler/toolchain/scan.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::toolchain {
namespace {

/// The log repeats the source line behind this many blanks.
constexpr size_t kEchoIndent = 2;

std::optional<Severity> severity_of(std::string_view label) {
  std::string lower;
  for (const unsigned char c : label) lower += static_cast<char>(std::tolower(c));
  if (contains(lower, "error") || contains(lower, "fatal")) return Severity::Error;
  return contains(lower, "warning") ? std::optional(Severity::Warning) : std::nullopt;
}

SourcePosition place(std::string_view file, int line) {
  return {file.starts_with('/') ? absolute_path(std::string(file)) : std::string(file), line};
}

/// "ptxas application ptx input, line 12; error   : TEXT"
std::optional<Diagnostic> read_assembler_line(std::string_view line, const Listing& ptx) {
  const size_t colon = line.find(" : ");
  const std::string_view head = line.substr(0, colon);
  const std::string_view text = trim(after(line, " : "));
  // Numbered notices, such as (C7510), tell of lost performance.
  const std::optional<Severity> severity = text.starts_with("(C") ? Severity::Warning : severity_of(head);
  if (!severity || text.empty() || text.starts_with("Ptx assembly aborted")) return std::nullopt;
  Diagnostic diagnostic{*severity, "ptxas", "ptxas: " + std::string(text)};
  if (const int number = number_after(head, ", line ").value_or(0); number >= 1 && number <= ptx.lines.size()) {
    const ListingLine& culprit = ptx.lines[number - 1];
    diagnostic.message +=
        ", in line " + std::to_string(number) + " of the PTX: `" + std::string(trim(culprit.text)) + "`";
    diagnostic.position = culprit.source;
    diagnostic.callers = culprit.callers;
  }
  return diagnostic;
}

/// "FILE(12): warning #177-D: TEXT", or "nvrtc: error: TEXT"
std::optional<Diagnostic> read_first_line(std::string_view line) {
  SourcePosition position;
  for (size_t end = line.find("): "); end != std::string_view::npos; end = line.find("): ", end + 1)) {
    const size_t open = line.rfind('(', end);
    std::string_view digits = open == std::string_view::npos ? "" : line.substr(open + 1, end - open - 1);
    const std::optional<int> number = take_number(digits);
    if (!number || !digits.empty()) continue;
    position = place(line.substr(0, open), *number);
    line.remove_prefix(end + 3);
    break;
  }
  if (line.starts_with("nvrtc: ")) line = after(line, ": ");
  const std::optional<Severity> severity = severity_of(line.substr(0, line.find(": ")));
  // The closing count, "2 errors detected in ...", is no diagnostic.
  if (!severity || !contains(line, ": ") || std::isdigit(static_cast<unsigned char>(line.front())) != 0) {
    return std::nullopt;
  }
  return Diagnostic{*severity, "nvrtc", std::string(trim(after(line, ": "))), position};
}

/// The indented lines: more of the message, the source line, a caret under it, then how the compiler got there.
void read_details(std::span<const std::string_view> lines, Diagnostic& diagnostic) {
  const size_t caret = std::ranges::find(lines, "^", trim) - lines.begin();
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view text = trim(lines[i]);
    if (i == caret) {
      diagnostic.position.column = static_cast<int>(std::max(lines[i].find('^'), kEchoIndent) - kEchoIndent + 1);
    } else if (i + 1 != caret || caret == lines.size()) {
      if (text.starts_with("detected during") || text.starts_with("instantiation of")) {
        std::string_view rest = text.substr(std::min(text.rfind(" at line "), text.size()));
        rest = after(rest, " at line ");
        if (const std::optional<int> line = take_number(rest)) {
          diagnostic.callers.push_back(rest.starts_with(" of ") ? place(rest.substr(4), *line)
                                                                : SourcePosition{"", *line});
        }
      }
      diagnostic.message += "\n" + std::string(text);
    }
  }
}

}  // namespace

std::vector<Diagnostic> read_nvrtc_log(std::string_view log, const Listing& ptx) {
  const std::vector<std::string_view> lines = split_lines(log);
  const auto is_detail = [](std::string_view line) { return line.starts_with(' ') && !trim(line).empty(); };
  std::vector<Diagnostic> found;
  for (auto line = lines.begin(); line != lines.end();) {
    const auto next = std::find_if_not(line + 1, lines.end(), is_detail);
    if (auto diagnostic = line->starts_with("ptxas") ? read_assembler_line(*line, ptx) : read_first_line(*line)) {
      read_details({line + 1, next}, *diagnostic);
      found.push_back(std::move(*diagnostic));
    }
    line = next;
  }
  return found;
}

}  // namespace tilescope::toolchain
