#pragma once

#include <string_view>

#include "compiler/layout/layout.h"

namespace tilescope::layout {

/// The cheapest way to move a tile from one layout in registers to another.
struct Conversion {
  enum class Kind {
    Rename,   ///< Each thread has its elements already.
    Shuffle,  ///< Each register comes from one register of a lane of the same warp.
    Shared,
  };

  Kind kind = Kind::Rename;
  /// Index bits that both layouts hold in registers. A large tile crosses in one round for each of their values.
  Bits round_bits = 0;
  Layout shared;  ///< Of one round: the tile without `round_bits`.
  int64_t shared_bytes = 0;
};

/// `with_stmatrix` changes only the swizzle.
Conversion plan_conversion(const Layout& from, const Layout& to, int element_bytes, bool with_stmatrix = false);

std::string_view name_of(Conversion::Kind kind);

}  // namespace tilescope::layout
