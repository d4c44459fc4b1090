#pragma once

#include <vector>

#include "core/diff/instruction_class.h"
#include "core/diff/readers.h"

namespace tilescope::diff {

struct PtxWord {
  std::string_view text;
  int line = 0;
};

/// PTX puts several statements on one line, and one statement on several.
struct PtxStatement {
  enum class Kind { Instruction, Directive, Label, Open, Close };

  Kind kind = Kind::Instruction;
  std::vector<PtxWord> words;
  int opcode_word = 0;  ///< After the guard.

  Opcode opcode() const { return {opcode_word < words.size() ? words[opcode_word].text : ""}; }
};

/// Leaves out comments and debug information. An opcode is one word, even with "::" in it.
std::vector<PtxStatement> ptx_statements(const Listing& listing);

}  // namespace tilescope::diff
