#pragma once

#include <string_view>
#include <vector>

#include "core/diff/instruction_class.h"
#include "core/diff/readers.h"

// What a line of nvdisasm's text reads and writes. NVIDIA documents none of this: it follows real listings.

namespace tilescope::diff {

enum class RegisterFile { General, Uniform, Predicate, UniformPredicate, Barrier };

constexpr int kRegistersPerFile = 256;

/// A word that names registers.
struct SassRegister {
  int word = 0;      ///< In SassInstruction::words.
  int position = 0;  ///< Which operand it is in, from 0; kNone for the guard.
  RegisterFile file = RegisterFile::General;
  int number = 0;
  int count = 1;            ///< It stands for this many, from `number` on.
  std::string_view suffix;  ///< ".H0_H0", ".64.reuse".
  bool read = true;
  bool written = false;
};

struct SassInstruction {
  Words words;
  Opcode opcode;
  bool guarded = false;
  bool guard_negated = false;
  std::vector<Run> operands;  ///< Their words.
  std::vector<SassRegister> registers;
  /// False for an opcode whose operands are not known here. Each of its registers is then taken to be read and written,
  /// with as many after it as alignment allows.
  bool understood = true;

  /// The operand's text if it is one word, or "".
  std::string_view plain_operand(size_t position) const;
};

/// The opcode is empty for a line with no instruction.
SassInstruction parse_sass(std::string_view line);

/// How many bits a load or store moves for each thread.
int sass_access_bits(Opcode opcode);

}  // namespace tilescope::diff
