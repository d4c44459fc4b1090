#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/dtype.h"
#include "tests/emulator/wgmma_queue.h"

namespace tilescope::emulator {

/// One warp's 16 rows of a wgmma: D += A B. The type f32 stands for tf32 in A and B.
struct WgmmaProduct {
  /// Each row of A and column of B, whatever the type.
  static constexpr int kDepthBytes = 32;

  struct Factor {
    DType dtype = DType::F16;
    bool transposed = false;  ///< In shared memory, M or N is contiguous, and not K.
  };

  int columns = 0;
  Factor a;
  Factor b;

  /// Rows of A or columns of B, one after another.
  using Matrix = std::vector<double>;

  Matrix a_from_registers(std::span<const WarpRegister, 4> registers) const;
  // These start to read shared memory, and add what they read to `chunks`. They throw Error for a bad descriptor.
  Matrix a_from_shared(SharedMemory& shared, Threads warp, uint64_t descriptor, std::vector<uint32_t>& chunks) const;
  Matrix b_from_shared(SharedMemory& shared, Threads warp, uint64_t descriptor, std::vector<uint32_t>& chunks) const;

  /// Adds to the accumulator's register `index`. The ISA leaves the precision open; here the sum is rounded once.
  void accumulate(const Matrix& left, const Matrix& right, int index, WarpRegister& accumulator) const;
};

}  // namespace tilescope::emulator
