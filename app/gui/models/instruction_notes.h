#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/gui/models/syntax.h"

// What PTX and SASS instructions do, from resources/notes/. They are read when first asked for.

namespace tilescope::gui {

struct InstructionNote {
  std::string word;  ///< As the listing has it: "LDG.E.128".
  std::string meaning;
  std::vector<std::pair<std::string, std::string>> modifiers;  ///< The meaning is "" for one that has no note.

  bool empty() const { return meaning.empty(); }
  /// Plain text.
  std::string text() const;
};

/// For an opcode with its modifiers, a directive or a special register. Empty if there is none.
InstructionNote note_on_word(Syntax syntax, std::string_view word);

/// For the word at that byte of a line.
InstructionNote note_at(Syntax syntax, std::string_view line, size_t offset);

/// The same, or else for the first word of the line that has one.
InstructionNote note_near(Syntax syntax, std::string_view line, size_t offset);

}  // namespace tilescope::gui
