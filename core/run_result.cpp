#include "core/run_result.h"

#include <array>

namespace tilescope {
namespace {

constexpr std::array<std::string_view, 3> kVerdicts{"pass", "fail", "unchecked"};
constexpr std::array<std::string_view, 5> kReferenceKinds{"none", "interpreter", "python", "files", "toolchain"};

template <typename Enum, size_t Count>
std::optional<Enum> parse(const std::array<std::string_view, Count>& names, std::string_view name) {
  for (size_t i = 0; i < Count; ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(Verdict verdict) { return kVerdicts[static_cast<size_t>(verdict)]; }
std::string_view name_of(ReferenceKind kind) { return kReferenceKinds[static_cast<size_t>(kind)]; }
std::optional<Verdict> parse_verdict(std::string_view name) { return parse<Verdict>(kVerdicts, name); }

std::optional<ReferenceKind> parse_reference_kind(std::string_view name) {
  return parse<ReferenceKind>(kReferenceKinds, name);
}

}  // namespace tilescope
