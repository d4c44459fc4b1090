#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "compiler/interpreter/float_functions.h"
#include "tests/compiler/interpreter/fixture.h"

namespace tilescope::interpreter {
namespace {

struct Case {
  std::string_view type;  ///< Of %a and %b.
  std::string_view a;
  std::string_view b;
  std::string_view op;  ///< Ends with its result's type. Of two ops, the first gives %t and the second %r.
  double expected;
};

void expect_results(std::initializer_list<Case> cases, Precision precision = Precision::Declared, double error = 0) {
  for (const Case& each : cases) {
    const std::string_view result = each.op.substr(each.op.rfind(' ') + 1);
    const std::string text = fmt::format(
        "kernel k(%out: *{0}) {{\n%a = constant {2} : {1}\n%b = constant {3} : {1}\n{5} = {4}\nstore %out, %r\n}}",
        result, each.type, each.a, each.b, each.op, each.op.find('\n') == std::string_view::npos ? "%r" : "%t");
    const double found = Trial(text, {vector_of("out", *parse_dtype(result), 1)}).run(precision).get("out")[0];
    EXPECT_THAT(found, testing::NanSensitiveDoubleNear(each.expected, error)) << text;
  }
}

TEST(Arithmetic, IntegersWrapAndKeepTheirSignedness) {
  expect_results({
      {"i8", "127", "1", "add %a, %b : i8", -128},
      {"u8", "0", "1", "sub %a, %b : u8", 255},
      {"bool", "1", "1", "add %a, %b : bool", 0},
      {"i32", "65536", "32768", "mul %a, %b : i32", -0x1p31},
      {"i32", "-7", "2", "div %a, %b : i32", -3},
      {"i32", "-7", "2", "rem %a, %b : i32", -1},
      {"i64", "-9223372036854775808", "-1", "div %a, %b : i64", -0x1p63},
      {"i64", "-9223372036854775808", "-1", "rem %a, %b : i64", 0},
      {"u64", "18446744073709551615", "10", "rem %a, %b : u64", 5},
      {"u64", "18446744073709551615", "1", "lt %a, %b : bool", 0},
      {"u32", "4294967295", "1", "min %a, %b : u32", 1},
      {"i32", "-1", "-1", "mul_high %a, %b : i32", -2},
      {"u64", "9223372036854775808", "6", "mul_high %a, %b : u64", 3},
      {"i16", "-8", "1", "shr %a, %b : i16", -4},
      {"i16", "-8", "-1", "shr %a, %b : i16", -1},
      {"u64", "18446744073709551615", "64", "shr %a, %b : u64", 0},
      {"i32", "1", "32", "shl %a, %b : i32", 0},
      {"i8", "-128", "0", "abs %a : i8", -128},
      {"u64", "9223372036854775808", "0", "abs %a : u64", 0x1p63},
  });
}

TEST(Arithmetic, FloatsRoundToTheirDtype) {
  expect_results({
      {"f16", "2048", "1", "add %a, %b : f16", 2048},
      {"f16", "2050", "1", "add %a, %b : f16", 2052},
      {"f16", "256", "256", "mul %a, %b : f16", INFINITY},
      {"bf16", "1", "3", "div %a, %b : bf16", 0x1.56p-2},
      {"f32", "4097", "-16785408", "fma %a, %a, %b : f32", 1},
      {"f32", "-7.5", "2", "rem %a, %b : f32", -1.5},
      {"f32", "nan", "2", "min %a, %b : f32", 2},
      {"f32", "2", "nan", "max %a, %b : f32", 2},
      {"f32", "2", "nan", "max %a, %b {propagate_nan} : f32", NAN},
      {"f32", "nan", "nan", "ne %a, %b : bool", 1},
      {"f32", "nan", "nan", "ge %a, %b : bool", 0},
  });
}

TEST(Arithmetic, Casts) {
  expect_results({
      {"f32", "-2.9", "0", "cast %a : i32", -2},
      {"f32", "1e20", "0", "cast %a : i32", 0x1p31 - 1},
      {"f32", "nan", "0", "cast %a : i64", 0},
      {"f32", "300", "0", "cast %a : i8", 44},
      {"f32", "-5", "0", "cast %a : u32", 0},
      {"f32", "-0.0", "0", "cast %a : bool", 0},
      {"i32", "256", "0", "cast %a : bool", 1},
      {"i8", "-1", "0", "cast %a : u32", 0x1p32 - 1},
      {"f32", "inf", "0", "cast %a : f8e5m2", 57344},
      {"f32", "-1000", "0", "cast %a : f8e4m3", -448},
      {"f32", "2051", "0", "cast %a {toward_zero} : f16", 2050},
      {"i64", "1152921573326323713", "0", "cast %a : f32", 0x1.000002p60},  // Just above a tie.
      {"f16", "-2", "0", "bitcast %a : u16", 0xC000},
      {"i32", "1065353216", "0", "bitcast %a : f32", 1},
  });
}

TEST(Arithmetic, Float64RoundsNothing) {
  expect_results(
      {
          {"f16", "2048", "1", "add %a, %b : f16", 2049},
          {"f16", "256", "256", "mul %a, %b : f16", 65536},
          {"f32", "17", "0", "cast %a : f8e4m3", 17},
          {"f32", "1000", "0", "cast %a : f8e4m3", 448},
          {"f32", "2051", "0", "cast %a {toward_zero} : f16", 2051},
          {"f32", "2051", "0", "cast %a : f16\n%r = bitcast %t : u16", 0x6802},
          {"f32", "2051", "0", "cast %a {toward_zero} : f16\n%r = bitcast %t : u16", 0x6801},
          {"f32", "2.9999", "0", "cast %a : f16\n%r = cast %t : i32", 3},
      },
      Precision::Float64);
}

TEST(Arithmetic, Libdevice) {
  expect_results(
      {
          {"f64", "0.5", "0", "libdevice %a {function=__nv_tanh} : f64", 0.46211715726000974},
          {"f32", "2", "10", "libdevice %a, %b {function=__nv_powf} : f32", 1024},
          {"f64", "0.3", "0", "libdevice %a {function=__nv_erfinv} : f64", 0.2724627147267544},
          {"f64", "1e-20", "0", "libdevice %a {function=__nv_erfcinv} : f64", 6.601580622355143},
          {"f64", "0.975", "0", "libdevice %a {function=__nv_normcdfinv} : f64", 1.959963984540054},
          {"f64", "10", "0", "libdevice %a {function=__nv_erfcx} : f64", 0.05614099274382259},
          {"f64", "1", "0", "libdevice %a {function=__nv_cyl_bessel_i1} : f64", 0.565159103992485},
          {"f64", "3", "0", "libdevice %a {function=__nv_cospi} : f64", -1},
          {"f32", "2.5", "0", "libdevice %a {function=__nv_llrintf} : i64", 2},
          {"f32", "-inf", "0", "libdevice %a {function=__nv_isinff} : i32", 1},
          {"i32", "-1", "0", "libdevice %a {function=__nv_popc} : i32", 32},
          {"i32", "1", "0", "libdevice %a {function=__nv_brev} : i32", -0x1p31},
      },
      Precision::Declared, 1e-14);
}

TEST(Arithmetic, AnUnknownLibdeviceFunctionIsUnsupported) {
  Trial trial("kernel k() {\n%a = constant 1 : f32\n%b = libdevice %a {function=__nv_tanhff} : f32\n}", {});
  try {
    trial.run();
    FAIL();
  } catch (const InputError& error) {
    EXPECT_EQ(error.diagnostic().code, "unsupported");
    EXPECT_EQ(error.diagnostic().position.line, 3);
    EXPECT_THAT(error.what(), testing::HasSubstr("__nv_tanhff"));
  }
}

TEST(Codec, AgreesWithCoreOnEveryNarrowFloatAndEveryTie) {
  for (DType dtype : {DType::F8E4M3, DType::F8E5M2, DType::F16, DType::BF16}) {
    const Codec& codec = codec_of(dtype);
    for (uint64_t bits = 0; bits >> bit_width(dtype) == 0; ++bits) {
      const double value = decode_float(dtype, bits);
      ASSERT_EQ(codec.encode(codec.decode(bits)), bits);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(as_real(codec.decode(bits))) : codec.decode(bits) == as_word(value));
      const double tie = value + (value - decode_float(dtype, bits ^ 1)) / 2;
      if (!std::isfinite(tie)) continue;
      for (double near : {tie, std::nextafter(tie, 0.0), std::nextafter(tie, 2 * tie), tie * 1e300}) {
        Word word = as_word(near);
        codec.fit({&word, 1});
        ASSERT_EQ(codec.encode(word), encode_float(dtype, near)) << name_of(dtype) << " " << near;
      }
    }
  }
}

/// Multiplies a 1x64 tile of `a` with a 64x1 tile of ones, on top of `c`.
double dot(std::string_view operands, double a, std::string_view sums, double c, Precision precision) {
  const std::string text = fmt::format(R"(kernel k(%out: *{2}) {{
    %a = constant {1} : {0}[1,64]
    %b = constant 1 : {0}[64,1]
    %c = constant {3} : {2}[1,1]
    %d = dot %a, %b, %c {{precision=tf32}} : {2}[1,1]
    %e = reshape %d : {2}
    store %out, %e
  }})",
                                       operands, a, sums, c);
  return Trial(text, {vector_of("out", *parse_dtype(sums), 1)}).run(precision).get("out")[0];
}

TEST(Codec, BitsSurviveATripInBulk) {
  for (const DType dtype : {DType::F8E4M3, DType::F8E5M2, DType::F16, DType::BF16, DType::I16, DType::U8}) {
    std::vector<Word> bits(size_t{1} << bit_width(dtype));
    std::iota(bits.begin(), bits.end(), 0);
    std::vector<Word> words = bits;
    codec_of(dtype).decode(words);
    for (const Word each : bits) ASSERT_EQ(words[each], codec_of(dtype).decode(each));
    codec_of(dtype).encode_nearest(words.data(), words);
    EXPECT_EQ(words, bits) << name_of(dtype);
  }
}

TEST(Arithmetic, QuickExp2IsFarBetterThanF32) {
  for (int i = -200'000; i <= 200'000; ++i) {
    const double x = i / 1000.0;
    ASSERT_NEAR(quick_exp2(x) / std::exp2(x), 1, i % 1000 == 0 ? 0 : 1e-13) << x;
  }
  EXPECT_EQ(quick_exp2(-HUGE_VAL), 0);
  EXPECT_EQ(quick_exp2(1e300), HUGE_VAL);
  EXPECT_TRUE(std::isnan(quick_exp2(NAN)));
}

TEST(Dot, LosesWhatATensorCoreLoses) {
  constexpr double kNeedsElevenBits = 1 + 0x1p-10 + 0x1p-11;
  EXPECT_EQ(dot("f32", kNeedsElevenBits, "f32", 0, Precision::Declared), 64 * (1 + 0x1p-10));
  EXPECT_EQ(dot("f32", kNeedsElevenBits, "f32", 0, Precision::Float64), 64 * kNeedsElevenBits);
  EXPECT_EQ(dot("f16", 0x1p-5, "f16", 2048, Precision::Declared), 2048);
  EXPECT_EQ(dot("f16", 0x1p-5, "f32", 2048, Precision::Declared), 2050);
  EXPECT_EQ(dot("i8", -128, "i32", 1, Precision::Declared), -8191);
}

/// Runs `op` over the digits 1 to 8 as a 2x4 tile, with a combiner that writes numbers one after the other.
Values concatenate(std::string_view op, std::string_view shape, int count, std::string_view extra = "") {
  const std::string text = fmt::format(R"(kernel k(%out: *i32) {{
    %ten = constant 10 : i32
    %flat = arange {{start=1}} : i32[8]
    %digits = reshape %flat : i32[2,4]
    %tens = splat %ten : i32[2,4]
    %r, %unused = {0} : i32{1}, i32{1} (%a: i32, %a_scale: i32, %b: i32, %b_scale: i32) {{
      {3}
      %one = div %ten, %ten : i32
      %shifted = mul %a, %b_scale : i32
      %joined = add %shifted, %b : i32
      %same = mul %joined, %one : i32
      %scale = mul %a_scale, %b_scale : i32
      yield %same, %scale
    }}
    %i = arange {{start=0}} : i32[{2}]
    %base = splat %out : *i32[{2}]
    %at = addptr %base, %i : *i32[{2}]
    %row = reshape %r : i32[{2}]
    store %at, %row
  }})",
                                       op, shape, count, extra);
  return Trial(text, {vector_of("out", DType::I32, count)}).run().get("out");
}

TEST(Combination, KeepsLeftAndRightOnEveryAxis) {
  // Control flow makes the combiner run a pair at a time.
  for (std::string_view extra : {"", "%c = lt %a, %b : bool\nif %c {\n}"}) {
    EXPECT_EQ(concatenate("reduce %digits, %tens {axis=1}", "[2]", 2, extra), (Values{1234, 5678}));
    EXPECT_EQ(concatenate("reduce %digits, %tens {axis=0}", "[4]", 4, extra), (Values{15, 26, 37, 48}));
    EXPECT_EQ(concatenate("scan %digits, %tens {axis=1}", "[2,4]", 8, extra),
              (Values{1, 12, 123, 1234, 5, 56, 567, 5678}));
    EXPECT_EQ(concatenate("scan %digits, %tens {axis=1, reverse}", "[2,4]", 8, extra),
              (Values{4321, 432, 43, 4, 8765, 876, 87, 8}));
    EXPECT_EQ(concatenate("scan %digits, %tens {axis=0, reverse}", "[2,4]", 8, extra),
              (Values{51, 62, 73, 84, 5, 6, 7, 8}));
  }
}

TEST(Combination, SumsAreTreesAndCountTheirTerms) {
  Trial trial(R"(kernel k(%out: *f32) {
    %ones = constant 1 : f16[8192]
    %sum = reduce %ones {axis=0} : f16 (%a: f16, %b: f16) {
      %c = add %a, %b : f16
      yield %c
    }
    %wide = cast %sum : f32
    %root = rsqrt %wide : f32
    store %out, %root
  })",
              {vector_of("out", DType::F32, 1)});
  EXPECT_EQ(trial.run().get("out")[0], static_cast<float>(1 / std::sqrt(8192.0)));
  const Numerics numerics = trial.interpreter->numerics_of(trial.tensors.at("out"));
  EXPECT_NEAR(numerics.terms, 8192, 1);
  EXPECT_EQ(numerics.accumulator, DType::F16);
  EXPECT_TRUE(numerics.approximate);
  EXPECT_FALSE(numerics.tf32);
}

}  // namespace
}  // namespace tilescope::interpreter
