// Operations in which the lanes of a warp exchange data: shuffles, ldmatrix, stmatrix and mma.

#include <algorithm>

#include "tests/emulator/block.h"

namespace tilescope::emulator {
namespace {

void check_all_lanes_named(const WarpOperands& lanes) {
  if (std::ranges::any_of(lanes, [](Operands lane) { return lane.in[0] != 0xffffffff; })) {
    throw Error("the member mask must name the whole warp");
  }
}

/// The lane that `lane` reads from. `control` packs the clamp and the segment mask.
int shuffle_source(const std::string& mode, int lane, int offset, int control) {
  const int segment_mask = (control >> 8) & 31;
  const int segment = lane & segment_mask;
  const int bound = segment | (control & 31 & ~segment_mask);
  offset &= 31;
  if (mode == "up") return lane - offset >= bound ? lane - offset : lane;
  const int source = mode == "down"   ? lane + offset
                     : mode == "bfly" ? lane ^ offset
                                      : segment | (offset & ~segment_mask);
  return source <= bound ? source : lane;
}

std::optional<Operation> shuffle(const Site& site, Mnemonic name) {
  const std::string mode = name.take({"up", "down", "bfly", "idx"});
  if (mode.empty() || name.take({"i32", "f32"}).empty() || !name.done()) return std::nullopt;
  return Operation{.site = site, .in_warp = [mode](Block&, const WarpOperands& lanes) {
                     check_all_lanes_named(lanes);
                     for (int lane = 0; lane < kWarpSize; ++lane) {
                       const uint64_t* in = lanes[lane].in;
                       const int source = shuffle_source(mode, lane, static_cast<int>(in[2]), static_cast<int>(in[3]));
                       lanes[lane].out[0] = lanes[source].in[1];
                     }
                   }};
}

/// Lanes 8m to 8m+7 give the addresses of the rows of matrix m. Each four lanes receive one row, or one column.
void load_matrices(Block& block, const WarpOperands& lanes, int count, bool transposed) {
  for (int m = 0; m < count; ++m) {
    std::array<std::array<uint16_t, 8>, 8> matrix{};
    for (int row = 0; row < 8; ++row) {
      block.shared().read(Threads::warp_of(block.thread()), lanes[8 * m + row].in[0],
                          std::as_writable_bytes(std::span(matrix[row])), 16);
    }
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const auto element = [&](int i) -> uint32_t { return transposed ? matrix[i][lane / 4] : matrix[lane / 4][i]; };
      lanes[lane].out[m] = element(lane % 4 * 2) | element(lane % 4 * 2 + 1) << 16;
    }
  }
}

/// The reverse of `load_matrices`. The registers follow the address.
void store_matrices(Block& block, const WarpOperands& lanes, int count, bool transposed) {
  for (int m = 0; m < count; ++m) {
    for (int row = 0; row < 8; ++row) {
      std::array<uint16_t, 8> elements{};
      for (int column = 0; column < 8; ++column) {
        const int place = transposed ? 8 * column + row : 8 * row + column;
        elements[column] = lanes[place / 2].in[1 + m] >> (place % 2 * 16);
      }
      block.shared().write(Threads::warp_of(block.thread()), lanes[8 * m + row].in[0],
                           std::as_bytes(std::span(elements)), 16);
    }
  }
}

std::optional<Operation> move_matrices(const Site& site, Mnemonic name, decltype(&load_matrices) move) {
  const std::string count = name.take({"x1", "x2", "x4"});
  const bool transposed = name.take_all("trans");
  if (count.empty() || !name.take_all("b16.p3") || !name.done()) return std::nullopt;
  return Operation{.site = site, .in_warp = [=](Block& block, const WarpOperands& lanes) {
                     move(block, lanes, count[1] - '0', transposed);
                   }};
}

double unpack(DType dtype, uint64_t word, int index) {
  const int width = bit_width(dtype);
  const uint64_t bits = (word >> (index * width)) & ((uint64_t{1} << width) - 1);
  return is_float(dtype) ? decode_float(dtype, bits) : static_cast<double>(wrap_integer(dtype, bits));
}

/// D = A B + C, with A of 16 rows and B of 8 columns. The type f32 stands for tf32 in A and B.
struct MatrixProduct {
  int depth = 0;
  DType a = DType::F16;
  DType b = DType::F16;
  DType accumulator = DType::F32;

  static constexpr int kMaxDepth = 32;
  template <size_t Rows>
  using Matrix = std::array<std::array<double, kMaxDepth>, Rows>;

  /// Four lanes with one register each cover a span of the depth. A's registers alternate between the upper and lower
  /// eight rows, then move to the next span; B's go from span to span. Returns the number of registers read.
  int gather(const WarpOperands& lanes, Matrix<16>& rows, Matrix<8>& columns) const {
    const int packed = 32 / bit_width(a);
    const int spans = depth / (4 * packed);
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const uint64_t* in = lanes[lane].in;
      for (int span = 0; span < spans; ++span) {
        for (int i = 0; i < packed; ++i) {
          const int k = (span * 4 + lane % 4) * packed + i;
          rows[lane / 4][k] = factor_element(a, in[2 * span], i);
          rows[lane / 4 + 8][k] = factor_element(a, in[2 * span + 1], i);
          columns[lane / 4][k] = factor_element(b, in[2 * spans + span], i);
        }
      }
    }
    return 3 * spans;
  }

  /// The ISA leaves the order and precision of the additions open; here the sum is rounded once.
  void operator()(Block& /*block*/, const WarpOperands& lanes) const {
    Matrix<16> rows;
    Matrix<8> columns;
    const int first_of_c = gather(lanes, rows, columns);
    const int width = bit_width(accumulator);
    const int packed = 32 / width;
    for (int lane = 0; lane < kWarpSize; ++lane) {
      std::fill_n(lanes[lane].out, 4 / packed, 0);
      for (int i = 0; i < 4; ++i) {
        double sum = unpack(accumulator, lanes[lane].in[first_of_c + i / packed], i % packed);
        for (int k = 0; k < depth; ++k) sum += rows[lane / 4 + i / 2 * 8][k] * columns[lane % 4 * 2 + i % 2][k];
        const uint64_t bits =
            is_float(accumulator) ? encode_float(accumulator, sum) : static_cast<uint32_t>(static_cast<int64_t>(sum));
        lanes[lane].out[i / packed] |= bits << (i % packed * width);
      }
    }
  }
};

/// LLVM's names give the types in several ways: "bf16", "s8.u8", "f32.f32" for f16 operands, "f32.e4m3.e5m2.f32".
std::optional<Operation> mma(const Site& site, Mnemonic name) {
  const std::string shape = name.take({"m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32"});
  if (shape.empty() || !name.take_all("row.col")) return std::nullopt;
  MatrixProduct product{.depth = std::stoi(shape.substr(6))};
  const auto byte_type = [](const std::string& type) {
    return type == "s8" ? DType::I8 : type == "u8" ? DType::U8 : type == "e4m3" ? DType::F8E4M3 : DType::F8E5M2;
  };
  if (const std::string only = name.take({"bf16", "tf32"}); !only.empty()) {
    product.a = product.b = only == "bf16" ? DType::BF16 : DType::F32;
  } else if (const std::string integer = name.take({"s8", "u8"}); !integer.empty()) {
    const std::string second = name.take({"s8", "u8"});
    product = {product.depth, byte_type(integer), byte_type(second.empty() ? integer : second), DType::I32};
  } else {
    const std::string accumulator = name.take({"f16", "f32"});
    if (const std::string fp8 = name.take({"e4m3", "e5m2"}); !fp8.empty()) {
      product.a = byte_type(fp8);
      product.b = byte_type(name.take({"e4m3", "e5m2"}));
    }
    if (accumulator.empty() || !name.take_all(accumulator)) return std::nullopt;
    product.accumulator = accumulator == "f16" ? DType::F16 : DType::F32;
  }
  if (!name.done()) return std::nullopt;
  return Operation{.site = site, .in_warp = product};
}

}  // namespace

double factor_element(DType dtype, uint64_t word, int index) {
  constexpr uint64_t kTf32Bits = 0xffffe000;
  return unpack(dtype, dtype == DType::F32 ? word & kTf32Bits : word, index);
}

std::optional<Operation> warp_operation(const Site& site) {
  Mnemonic name(site.name);
  if (name.take_all("shfl.sync")) return shuffle(site, name);
  if (name.take_all("ldmatrix.sync.aligned.m8n8")) return move_matrices(site, name, load_matrices);
  if (name.take_all("stmatrix.sync.aligned.m8n8")) return move_matrices(site, name, store_matrices);
  if (name.take_all("mma")) return mma(site, name);
  if (site.name != "bar.warp.sync") return std::nullopt;
  return Operation{.site = site, .in_warp = [](Block& block, const WarpOperands& lanes) {
                     check_all_lanes_named(lanes);
                     block.ordering().pass_warp_barrier(block.thread() / kWarpSize);
                   }};
}

}  // namespace tilescope::emulator
