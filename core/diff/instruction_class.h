#pragma once

#include <string_view>

namespace tilescope::diff {

enum class InstructionClass {
  Tensor,
  Float,
  SpecialFunction,
  Integer,  ///< With logic and predicates.
  Conversion,
  Move,
  Warp,  ///< Shuffles, votes and reductions between lanes.
  GlobalMemory,
  SharedMemory,
  LocalMemory,
  ConstantMemory,
  TensorMemory,
  Synchronisation,
  Control,
  Unknown,
};

/// "tensor", "global memory", ..., "other".
std::string_view name_of(InstructionClass kind);

/// Whether such an instruction does no more than compute from its operands.
constexpr bool only_computes(InstructionClass kind) { return kind <= InstructionClass::Move; }

/// An opcode with its modifiers: "LDG.E.128", "ld.global.v4.b32".
struct Opcode {
  std::string_view text;

  std::string_view base() const { return text.substr(0, text.find('.')); }
  /// The modifier at `index`, from 0, or "".
  std::string_view modifier(int index) const;
  /// Whether it has one of the space-separated modifiers. "shared::cta" counts as "shared".
  bool has(std::string_view modifiers) const;
};

InstructionClass sass_class(Opcode opcode);
InstructionClass ptx_class(Opcode opcode);

}  // namespace tilescope::diff
