#include "core/diff/sass_access.h"

#include "core/diff/sass_instruction.h"

namespace tilescope::diff {

std::optional<SassAccess> sass_access(Opcode opcode) {
  const std::string_view base = opcode.base();
  if (base == "UBLKCP") return SassAccess{opcode.modifier(0) == "G" ? "shared to global" : "global to shared", 0};
  for (const AccessKind& kind : kAccessKinds) {
    if (!is_among(base, kind.sass_opcodes)) continue;
    return SassAccess{kind.name, base.starts_with('U') ? 0 : opcode.has("256") ? 256 : sass_access_bits(opcode)};
  }
  return std::nullopt;
}

}  // namespace tilescope::diff
