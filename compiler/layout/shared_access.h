#pragma once

#include "compiler/layout/layout.h"

namespace tilescope::layout {

constexpr int kWordBytes = 4;
constexpr int kWidestAccessBytes = 16;
constexpr int kBankRowBytes = 128;

/// How the threads move a tile between their registers and shared memory.
struct SharedAccess {
  enum class Kind { Vector, Matrix, TransposedMatrix };

  Kind kind = Kind::Vector;
  /// The bits of the register index that one instruction covers, in the order of its data.
  Columns data;
  /// From an instruction's first register and a thread to the offset that the thread passes, in elements.
  Layout address;
  /// The offsets that distinguish the addresses served together, which must lie in different banks.
  Columns phase;
  /// How many times slower than the best case the banks make it: 1 for no conflict.
  int conflicts = 1;
  /// Instructions plus trips through the banks, for one warp and the whole tile.
  int64_t cost = 0;
};

/// With the widest vectors that fit, up to `max_bytes`.
SharedAccess plan_vector_access(const Layout& held, const Layout& shared, int element_bytes,
                                int max_bytes = kWidestAccessBytes);

constexpr bool has_stmatrix(int sm) { return sm >= 90; }

/// With stmatrix where the target and the layouts allow it, else with vectors. A whole warp must perform stmatrix, so
/// it is never chosen where lanes hold copies, of which only one would write.
SharedAccess plan_store(const Layout& held, const Layout& shared, int element_bytes, bool with_stmatrix);

/// With ldmatrix where the layouts allow it, else with vectors.
SharedAccess plan_load(const Layout& held, const Layout& shared, int element_bytes);

}  // namespace tilescope::layout
