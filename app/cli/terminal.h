#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace tilescope::cli {

enum class Style { Bold, Dim, Good, Bad, Caution, Info, Removed, Added, RemovedToken, AddedToken, Moved };

/// stdout or stderr. Colour and the status line appear only on a terminal, and NO_COLOR turns colour off.
class Stream {
 public:
  explicit Stream(std::FILE* file);

  bool is_terminal() const { return is_terminal_; }
  /// The terminal's width in columns.
  size_t columns() const;
  std::string paint(Style style, std::string_view text) const;
  /// A terminal gets only what is `printable` or painted; a file or a pipe gets every byte. Throws MachineError if
  /// stdout does not take the text, as on a full disk.
  void write(std::string_view text) const;
  /// Shows a passing line in place of the last one. "" removes it.
  void show_status(std::string_view text) const;

 private:
  void write_exactly(std::string_view text) const;

  std::FILE* file_;
  bool is_terminal_;
  bool has_colour_;
};

const Stream& out();
const Stream& err();

/// Asks on stderr and reads a line. Anything but yes is no.
bool confirm(std::string_view question);

/// Indented rows with their columns aligned. Cells may be painted.
std::string table_text(const std::vector<std::vector<std::string>>& rows);

/// `text` with its control characters, which a file could use to command the terminal, replaced. Newlines and tabs
/// stay.
std::string printable(std::string_view text);

}  // namespace tilescope::cli
