#include "compiler/layout/conversion.h"

#include "compiler/layout/swizzle.h"

namespace tilescope::layout {
namespace {

/// Above this, two more barriers cost less than the occupancy that the memory would take.
constexpr int64_t kLargestRoundBytes = 32 * 1024;

bool shuffles_suffice(const Layout& from, const Layout& to) {
  const bool same_registers = support(from.registers) == support(to.registers);
  return same_registers && from.warps == to.warps;
}

}  // namespace

Conversion plan_conversion(const Layout& from, const Layout& to, int element_bytes, bool with_stmatrix) {
  if (from.threads() == to.threads()) return {Conversion::Kind::Rename};
  if (shuffles_suffice(from, to)) return {Conversion::Kind::Shuffle};

  Conversion conversion{Conversion::Kind::Shared};
  conversion.shared_bytes = (int64_t{support(from.registers) | support(from.threads())} + 1) * element_bytes;
  for (auto column = from.registers.rbegin(); column != from.registers.rend(); ++column) {
    if (conversion.shared_bytes > kLargestRoundBytes && contains(to.registers, *column)) {
      conversion.round_bits |= *column;
      conversion.shared_bytes /= 2;
    }
  }
  conversion.shared = choose_shared_layout(drop_bits(from, conversion.round_bits),
                                           {drop_bits(to, conversion.round_bits)}, element_bytes, 0, with_stmatrix);
  return conversion;
}

std::string_view name_of(Conversion::Kind kind) {
  switch (kind) {
    case Conversion::Kind::Rename: return "rename";
    case Conversion::Kind::Shuffle: return "shuffle";
    case Conversion::Kind::Shared: break;
  }
  return "shared";
}

}  // namespace tilescope::layout
