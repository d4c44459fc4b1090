#include "app/cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <iostream>

#include "app/cli/text_width.h"
#include "core/diagnostic.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::cli {
namespace {

constexpr size_t kFewestColumns = 20;
constexpr size_t kUsualColumns = 120;
/// For each Style, and last for none.
constexpr std::array kCodes{"1", "2", "1;32", "1;31", "1;33", "1;36", "31", "32", "1;7;31", "1;7;32", "36", "0"};

std::string colour_code(const char* code) { return std::string("\033[") + code + "m"; }

/// `printable`, but for what `paint` adds.
std::string printable_with_colours(std::string_view text) {
  std::string result;
  for (size_t escape = 0; (escape = text.find('\033')) != std::string_view::npos;) {
    result += printable(text.substr(0, escape));
    text.remove_prefix(escape);
    result +=
        std::ranges::any_of(kCodes, [&](auto code) { return text.starts_with(colour_code(code)); }) ? '\033' : '?';
    text.remove_prefix(1);
  }
  return result + printable(text);
}

}  // namespace

Stream::Stream(std::FILE* file)
    : file_(file),
      is_terminal_(isatty(fileno(file)) != 0),
      has_colour_(is_terminal_ && paths::environment("TERM") != "dumb" && !paths::environment("NO_COLOR")) {}

std::string Stream::paint(Style style, std::string_view text) const {
  if (!has_colour_) return std::string(text);
  return colour_code(kCodes[static_cast<size_t>(style)]).append(text) + colour_code(kCodes.back());
}

void Stream::write(std::string_view text) const {
  if (!is_terminal_) return write_exactly(text);
  write_exactly(has_colour_ ? printable_with_colours(text) : printable(text));
}

void Stream::write_exactly(std::string_view text) const {
  const bool written = std::fwrite(text.data(), 1, text.size(), file_) == text.size() && std::fflush(file_) == 0;
  if (!written && file_ == stdout) {
    throw MachineError("output", std::string("cannot write to stdout: ") + std::strerror(errno));
  }
}

void Stream::show_status(std::string_view text) const {
  // A line that wrapped could not be taken back.
  if (has_colour_) write_exactly("\r\033[K" + paint(Style::Dim, shortened(printable(text), columns() - 1)));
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

bool confirm(std::string_view question) {
  err().show_status("");
  err().write(printable(question) + " [y/N] ");
  std::string answer;
  return std::getline(std::cin, answer) && is_listed(" y Y yes Yes ", trim(answer));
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

std::string printable(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const unsigned char byte = text[i];
    const unsigned char next = i + 1 < text.size() ? text[i + 1] : 0;
    if (byte == '\r' && next == '\n') continue;
    // U+0080 to U+009F are commands too.
    const bool is_high_control = byte == 0xC2 && next >= 0x80 && next <= 0x9F;
    if (is_high_control) ++i;
    result += is_high_control || (byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7F ? '?' : text[i];
  }
  return result;
}

}  // namespace tilescope::cli
