#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "core/diff/instruction_class.h"

namespace tilescope::diff {

struct AccessKind {
  std::string_view name;
  std::string_view sass_opcodes;
};

inline constexpr std::array<AccessKind, 10> kAccessKinds{{
    {"global load", "LDG LD"},
    {"global store", "STG ST"},
    {"global atomic", "ATOMG ATOM RED REDG"},
    {"global to shared", "LDGSTS UTMALDG"},
    {"shared to global", "UTMASTG UTMAREDG UBLKRED"},
    {"shared load", "LDS LDSM"},
    {"shared store", "STS STSM STAS"},
    {"shared atomic", "ATOMS REDAS"},
    {"local load", "LDL"},
    {"local store", "STL"},
}};

/// The kind and width of an AccessCount.
struct SassAccess {
  std::string_view kind;
  int bits = 0;
};

/// Nothing for an instruction that is no load, store, atomic or copy.
std::optional<SassAccess> sass_access(Opcode opcode);

}  // namespace tilescope::diff
