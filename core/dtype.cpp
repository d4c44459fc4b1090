#include "core/dtype.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "core/diagnostic.h"

namespace tilescope {
namespace {

struct Description {
  int bits;
  std::array<std::string_view, 5> spellings;
};

constexpr std::array<Description, 15> kDescriptions{{
    {1, {"bool", "int1", "i1", "bool_"}},
    {8, {"i8", "int8"}},
    {16, {"i16", "int16", "short"}},
    {32, {"i32", "int32", "int"}},
    {64, {"i64", "int64", "long"}},
    {8, {"u8", "uint8"}},
    {16, {"u16", "uint16"}},
    {32, {"u32", "uint32"}},
    {64, {"u64", "uint64"}},
    {8, {"f8e4m3", "float8_e4m3fn", "float8e4nv", "fp8e4nv"}},
    {8, {"f8e5m2", "float8_e5m2", "float8e5", "fp8e5"}},
    {16, {"f16", "float16", "fp16", "half"}},
    {16, {"bf16", "bfloat16"}},
    {32, {"f32", "float32", "fp32", "float", "single"}},
    {64, {"f64", "float64", "fp64", "double"}},
}};

constexpr std::array<FloatFormat, 6> kFloatFormats{{
    {3, 7, 448.0, false},
    {2, 15, 57344.0, true},
    {10, 15, 65504.0, true},
    {7, 127, 0x1.FEp127, true},
    {23, 127, std::numeric_limits<float>::max(), true},
    {52, 1023, std::numeric_limits<double>::max(), true},
}};

uint64_t low_bits(int count) { return (uint64_t{1} << count) - 1; }

}  // namespace

std::string_view name_of(DType dtype) { return kDescriptions[static_cast<size_t>(dtype)].spellings[0]; }

std::optional<DType> parse_dtype(std::string_view name) {
  for (std::string_view prefix : {"torch.", "numpy.", "np.", "triton.language.", "tl.", "ct."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  if (name.empty()) return std::nullopt;
  for (size_t i = 0; i < kDescriptions.size(); ++i) {
    if (std::ranges::count(kDescriptions[i].spellings, name) > 0) return static_cast<DType>(i);
  }
  return std::nullopt;
}

int bit_width(DType dtype) { return kDescriptions[static_cast<size_t>(dtype)].bits; }

const FloatFormat& float_format(DType dtype) {
  check(is_float(dtype), "an integer dtype has no float format");
  return kFloatFormats[static_cast<size_t>(dtype) - static_cast<size_t>(DType::F8E4M3)];
}

uint64_t encode_float(DType dtype, double value, Rounding rounding) {
  const auto wide = std::bit_cast<uint64_t>(value);
  if (dtype == DType::F64) return wide;
  const FloatFormat& format = float_format(dtype);
  const int magnitude_bits = bit_width(dtype) - 1;
  if (std::isnan(value)) return low_bits(magnitude_bits);

  const uint64_t sign = (wide >> 63) << magnitude_bits;
  const uint64_t infinity = low_bits(magnitude_bits) & ~low_bits(format.mantissa_bits);
  const uint64_t largest = format.has_infinity ? infinity - 1 : low_bits(magnitude_bits) - 1;
  const bool saturates = is_fp8(dtype) || (rounding == Rounding::TowardZero && std::isfinite(value));

  const int exponent = static_cast<int>((wide >> 52) & 0x7FF) - 1023 + format.exponent_bias;
  const int dropped = 52 - format.mantissa_bits + std::max(0, 1 - exponent);
  if (dropped > 54) return sign;
  uint64_t significand = (wide & low_bits(52)) | (uint64_t{1} << 52);
  if (rounding == Rounding::NearestEven) significand += low_bits(dropped - 1) + ((significand >> dropped) & 1);
  // The leading one carries into the exponent field, which also handles rounding up to the next binade.
  const uint64_t magnitude =
      (static_cast<uint64_t>(std::max(exponent - 1, 0)) << format.mantissa_bits) + (significand >> dropped);
  if (magnitude > largest) return sign | (saturates ? largest : infinity);
  return sign | magnitude;
}

double decode_float(DType dtype, uint64_t bits) {
  if (dtype == DType::F64) return std::bit_cast<double>(bits);
  if (dtype == DType::F32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const FloatFormat& format = float_format(dtype);
  const int magnitude_bits = bit_width(dtype) - 1;
  const uint64_t magnitude = bits & low_bits(magnitude_bits);
  const uint64_t fraction = magnitude & low_bits(format.mantissa_bits);
  const uint64_t exponent = magnitude >> format.mantissa_bits;
  const double sign = ((bits >> magnitude_bits) & 1) != 0 ? -1.0 : 1.0;
  if (magnitude == low_bits(magnitude_bits)) return std::numeric_limits<double>::quiet_NaN();
  if (format.has_infinity && exponent == low_bits(magnitude_bits - format.mantissa_bits)) {
    return fraction == 0 ? sign * std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  const uint64_t significand = exponent == 0 ? fraction : fraction | (uint64_t{1} << format.mantissa_bits);
  const uint64_t scale = std::max<uint64_t>(exponent, 1) + 1023 - format.exponent_bias - format.mantissa_bits;
  return sign * static_cast<double>(significand) * std::bit_cast<double>(scale << 52);
}

int64_t wrap_integer(DType dtype, int64_t value) {
  const int unused = 64 - bit_width(dtype);
  const uint64_t raised = static_cast<uint64_t>(value) << unused;
  return is_signed_integer(dtype) ? static_cast<int64_t>(raised) >> unused : static_cast<int64_t>(raised >> unused);
}

}  // namespace tilescope
