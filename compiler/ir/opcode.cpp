#include "compiler/ir/opcode.h"

#include <array>

namespace tilescope::ir {
namespace {

#define TILESCOPE_SPELLING(name, spelling, ...) std::string_view(spelling),
#define TILESCOPE_CLASS(name, spelling, op_class) OpClass::op_class,
constexpr std::array kOpcodeNames{TILESCOPE_OPCODES(TILESCOPE_SPELLING)};
constexpr std::array kOpcodeClasses{TILESCOPE_OPCODES(TILESCOPE_CLASS)};
constexpr std::array kAttrNames{TILESCOPE_ATTRIBUTES(TILESCOPE_SPELLING)};

template <typename Enum, size_t Count>
std::optional<Enum> find_name(const std::array<std::string_view, Count>& names, std::string_view name) {
  for (size_t i = 0; i < Count; ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(Opcode opcode) { return kOpcodeNames[static_cast<size_t>(opcode)]; }
std::string_view name_of(Attr attr) { return kAttrNames[static_cast<size_t>(attr)]; }
std::optional<Opcode> parse_opcode(std::string_view name) { return find_name<Opcode>(kOpcodeNames, name); }
std::optional<Attr> parse_attr(std::string_view name) { return find_name<Attr>(kAttrNames, name); }
OpClass class_of(Opcode opcode) { return kOpcodeClasses[static_cast<size_t>(opcode)]; }

}  // namespace tilescope::ir
