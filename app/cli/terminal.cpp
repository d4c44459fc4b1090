#include "app/cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "core/diagnostic.h"
#include "core/paths.h"

namespace tilescope::cli {
namespace {

constexpr size_t kFewestColumns = 20;
constexpr size_t kUsualColumns = 120;

/// The columns that text takes, leaving out colour codes and counting each code point as one.
size_t width_of(std::string_view text) {
  size_t width = 0;
  bool in_code = false;
  for (const char c : text) {
    in_code = in_code || c == '\033';
    if (!in_code && (c & 0xC0) != 0x80) ++width;
    in_code = in_code && c != 'm';
  }
  return width;
}

}  // namespace

Stream::Stream(std::FILE* file)
    : file_(file),
      is_terminal_(isatty(fileno(file)) != 0),
      has_colour_(is_terminal_ && paths::environment("TERM") != "dumb" && !paths::environment("NO_COLOR")) {}

std::string Stream::paint(Style style, std::string_view text) const {
  constexpr std::array kCodes{"1", "2", "1;32", "1;31", "1;33", "1;36", "31", "32", "1;7;31", "1;7;32", "36"};
  if (!has_colour_) return std::string(text);
  return std::string("\033[") + kCodes[static_cast<size_t>(style)] + "m" + std::string(text) + "\033[0m";
}

void Stream::write(std::string_view text) const {
  const bool written = std::fwrite(text.data(), 1, text.size(), file_) == text.size() && std::fflush(file_) == 0;
  if (!written && file_ == stdout) {
    throw MachineError("output", std::string("cannot write to stdout: ") + std::strerror(errno));
  }
}

void Stream::show_status(std::string_view text) const {
  // A line that wrapped could not be taken back.
  if (has_colour_) write("\r\033[K" + paint(Style::Dim, shortened(text, columns() - 1)));
}

size_t Stream::columns() const {
  winsize size{};
  return ioctl(fileno(file_), TIOCGWINSZ, &size) == 0 && size.ws_col >= kFewestColumns ? size.ws_col : kUsualColumns;
}

const Stream& out() {
  static const Stream stream(stdout);
  return stream;
}

const Stream& err() {
  static const Stream stream(stderr);
  return stream;
}

std::string table_text(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += "  " + row[i];
      if (i + 1 < row.size()) text.append(widths[i] - width_of(row[i]), ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string shortened(std::string_view text, size_t width) {
  constexpr std::string_view kEllipsis = "...";
  if (width_of(text) <= width) return std::string(text);
  size_t end = 0;
  for (size_t kept = 0; kept + kEllipsis.size() < width; ++kept) {
    ++end;
    while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;
  }
  return std::string(text.substr(0, end)).append(kEllipsis);
}

std::string printable(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if ((c >= 0 && c < ' ' && c != '\n' && c != '\t') || c == '\177') c = '?';
  }
  return result;
}

}  // namespace tilescope::cli
