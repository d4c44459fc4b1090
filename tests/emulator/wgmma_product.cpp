#include "tests/emulator/wgmma_product.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "tests/emulator/emulator.h"

namespace tilescope::emulator {
namespace {

using Matrix = WgmmaProduct::Matrix;

constexpr int kDepthBytes = WgmmaProduct::kDepthBytes;
constexpr int kWarpRows = 16;

/// A matrix in shared memory, as groups of eight swizzled rows of `span` bytes.
struct Descriptor {
  uint32_t start;
  uint32_t leading_offset;
  uint32_t stride_offset;
  int span;

  explicit Descriptor(uint64_t bits)
      : start(field(bits, 0)),
        leading_offset(field(bits, 16)),
        stride_offset(field(bits, 32)),
        span(256 >> (bits >> 62)) {
    if (bits >> 62 == 0 || (bits & ~0xc0003fff3fff3fff) != 0) {
      throw Error(fmt::format("the matrix descriptor {:#x} has no swizzle, a base offset or reserved bits", bits));
    }
  }

  static uint32_t field(uint64_t bits, int first) { return (bits >> first & 0x3fff) << 4; }

  /// Rows run along K, or along M or N if transposed. Only those can be longer than the span.
  uint32_t address(int row, int byte) const {
    return swizzled(start + row / 8 * stride_offset + row % 8 * span + byte / span * leading_offset + byte % span,
                    span);
  }
};

/// Reads `count` rows of A or columns of B, from `first` on, out of `extent`.
Matrix read_factor(WgmmaProduct::Factor factor, const Descriptor& descriptor, int first, int count, int extent,
                   SharedMemory& shared, Threads warp, std::vector<uint32_t>& chunks) {
  const int size = byte_size(factor.dtype);
  const int depth = kDepthBytes / size;
  const int skipped = static_cast<int>(descriptor.start) % descriptor.span;
  if (skipped != 0 && skipped + (factor.transposed ? extent * size : kDepthBytes) > descriptor.span) {
    throw Error("a matrix that starts inside a swizzled row must end in it");
  }
  const int rows = factor.transposed ? depth : count;
  const int row_length = factor.transposed ? count : depth;
  const size_t known = chunks.size();
  for (int row = 0; row < rows; ++row) {
    for (int byte = 0; byte < row_length * size; byte += kChunkBytes) {
      chunks.push_back(factor.transposed ? descriptor.address(row, first * size + byte)
                                         : descriptor.address(first + row, byte));
    }
  }
  const std::vector<std::byte> data = shared.start_async_read(warp, std::span(chunks).subspan(known));
  Matrix matrix(count * depth);
  for (int row = 0; row < rows; ++row) {
    for (int i = 0; i < row_length; ++i) {
      uint32_t bits = 0;
      std::memcpy(&bits, &data[(row * row_length + i) * size], size);
      matrix[factor.transposed ? i * depth + row : row * depth + i] = factor_element(factor.dtype, bits, 0);
    }
  }
  return matrix;
}

}  // namespace

Matrix WgmmaProduct::a_from_registers(std::span<const WarpRegister, 4> registers) const {
  const int packed = 4 / byte_size(a.dtype);
  const int depth = 8 * packed;
  Matrix matrix(kWarpRows * depth);
  for (int index = 0; index < 4; ++index) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const int first = (index % 2 * 8 + lane / 4) * depth + (index / 2 * 4 + lane % 4) * packed;
      for (int i = 0; i < packed; ++i) matrix[first + i] = factor_element(a.dtype, registers[index][lane], i);
    }
  }
  return matrix;
}

Matrix WgmmaProduct::a_from_shared(SharedMemory& shared, Threads warp, uint64_t descriptor,
                                   std::vector<uint32_t>& chunks) const {
  const int first = warp.first / kWarpSize % kWarpsInGroup * kWarpRows;
  return read_factor(a, Descriptor(descriptor), first, kWarpRows, kWarpsInGroup * kWarpRows, shared, warp, chunks);
}

Matrix WgmmaProduct::b_from_shared(SharedMemory& shared, Threads warp, uint64_t descriptor,
                                   std::vector<uint32_t>& chunks) const {
  return read_factor(b, Descriptor(descriptor), 0, columns, columns, shared, warp, chunks);
}

void WgmmaProduct::accumulate(const Matrix& left, const Matrix& right, int index, WarpRegister& accumulator) const {
  const int depth = kDepthBytes / byte_size(a.dtype);
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const double* row = &left[(index / 2 % 2 * 8 + lane / 4) * depth];
    const double* column = &right[(index / 4 * 8 + lane % 4 * 2 + index % 2) * depth];
    double sum = 0;
    for (int k = 0; k < depth; ++k) sum += row[k] * column[k];
    uint32_t& bits = accumulator[lane];
    bits = is_float(a.dtype) ? std::bit_cast<uint32_t>(static_cast<float>(sum + std::bit_cast<float>(bits)))
                             : bits + static_cast<int32_t>(sum);
  }
}

}  // namespace tilescope::emulator
