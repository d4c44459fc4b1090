#include "core/dtype.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

namespace tilescope {
namespace {

double rounded(DType dtype, double value, Rounding rounding = Rounding::NearestEven) {
  return decode_float(dtype, encode_float(dtype, value, rounding));
}

TEST(DType, ReadsEachLibrarysSpelling) {
  EXPECT_EQ(parse_dtype("torch.float8_e4m3fn"), DType::F8E4M3);
  EXPECT_EQ(parse_dtype("tl.bfloat16"), DType::BF16);
  EXPECT_EQ(parse_dtype("np.uint8"), DType::U8);
  EXPECT_EQ(parse_dtype(""), std::nullopt);
  EXPECT_EQ(parse_dtype("f31"), std::nullopt);
}

TEST(DType, EveryFiniteNarrowFloatSurvivesARoundTrip) {
  for (DType dtype : {DType::F8E4M3, DType::F8E5M2, DType::F16, DType::BF16}) {
    for (uint64_t bits = 0; bits < (uint64_t{1} << bit_width(dtype)); ++bits) {
      const double value = decode_float(dtype, bits);
      if (std::isfinite(value)) ASSERT_EQ(encode_float(dtype, value), bits) << name_of(dtype);
    }
  }
}

TEST(DType, RoundsToF32AsTheProcessorDoes) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int i = 0; i < 100000; ++i) {
    const double value = std::ldexp(static_cast<double>(random() >> 38), static_cast<int>(random() % 300) - 190);
    ASSERT_EQ(encode_float(DType::F32, value), std::bit_cast<uint32_t>(static_cast<float>(value))) << value;
  }
}

TEST(DType, OverflowSaturatesOnlyInFp8OrTowardZero) {
  EXPECT_EQ(rounded(DType::F8E4M3, 1e9), 448.0);
  EXPECT_EQ(rounded(DType::F8E5M2, -INFINITY), -57344.0);
  EXPECT_EQ(rounded(DType::F16, 65519.0), 65504.0);
  EXPECT_EQ(rounded(DType::F16, 65520.0), INFINITY);
  EXPECT_EQ(rounded(DType::F16, 1e9, Rounding::TowardZero), 65504.0);
  EXPECT_TRUE(std::isnan(rounded(DType::F8E4M3, NAN)));
}

TEST(DType, WrapsIntegers) {
  EXPECT_EQ(wrap_integer(DType::I8, 200), -56);
  EXPECT_EQ(wrap_integer(DType::U16, -1), 65535);
  EXPECT_EQ(wrap_integer(DType::Bool, 3), 1);
}

}  // namespace
}  // namespace tilescope
