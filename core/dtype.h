#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tilescope {

/// An element type. A bool takes one byte in memory.
enum class DType : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F8E4M3, F8E5M2, F16, BF16, F32, F64 };

/// The short name used in launch files, reports and the IR: "f16", "u8".
std::string_view name_of(DType dtype);

/// Reads a short name, or PyTorch's, NumPy's or Triton's spelling, with or without its module prefix.
std::optional<DType> parse_dtype(std::string_view name);

constexpr bool is_float(DType dtype) { return dtype >= DType::F8E4M3; }
constexpr bool is_fp8(DType dtype) { return dtype == DType::F8E4M3 || dtype == DType::F8E5M2; }
constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::I8 && dtype <= DType::I64; }

/// 1 for bool.
int bit_width(DType dtype);
inline int byte_size(DType dtype) { return (bit_width(dtype) + 7) / 8; }

struct FloatFormat {
  int mantissa_bits;  ///< Stored bits, without the leading one.
  int exponent_bias;
  double max;  ///< The largest finite value.
  bool has_infinity;
};
const FloatFormat& float_format(DType dtype);

enum class Rounding : uint8_t { NearestEven, TowardZero };

/// The bits of `value` in a floating dtype. fp8 saturates, infinities included, as the GPU's conversions do.
uint64_t encode_float(DType dtype, double value, Rounding rounding = Rounding::NearestEven);
double decode_float(DType dtype, uint64_t bits);

/// `value` cut to an integer dtype's width, then sign- or zero-extended. A bool keeps its low bit.
int64_t wrap_integer(DType dtype, int64_t value);

}  // namespace tilescope
