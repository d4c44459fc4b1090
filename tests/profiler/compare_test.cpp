#include <gmock/gmock.h>

#include <cmath>

#include "core/tensor_file.h"
#include "profiler/tolerance.h"

namespace tilescope::profiler {
namespace {

Array array_of(DType dtype, const std::vector<double>& values) {
  Array array("out", dtype, {std::ssize(values)});
  for (size_t i = 0; i < values.size(); ++i) array.memory.set_value(array.tensor(), i, values[i]);
  return array;
}

Elements elements(const Array& array) { return {&array.memory, &array.tensor()}; }

Comparison compare_values(DType dtype, const std::vector<double>& actual, const std::vector<double>& expected,
                          const Tolerance& tolerance = {}, const Mask& mask = {}) {
  return compare(elements(array_of(dtype, actual)), elements(array_of(DType::F64, expected)), mask, tolerance);
}

TEST(Compare, NamesTheElementFurthestOutsideItsTolerance) {
  const Comparison comparison = compare_values(DType::F32, {1, 2.5, 110, 8}, {1, 2, 100, 8.25}, {.rtol = 0.05});
  EXPECT_EQ(comparison.result.mismatched, 2);
  EXPECT_EQ(comparison.worst, 1);
  EXPECT_EQ(comparison.result.max_abs_error, 10);
  EXPECT_DOUBLE_EQ(comparison.result.tolerance_used, 5);
}

TEST(Compare, LeavesOutMaskedElements) {
  const Comparison comparison = compare_values(DType::F32, {1, NAN, 7}, {1, 2, 3}, {}, {1, 0, 0});
  EXPECT_TRUE(comparison.result.passed);
  EXPECT_EQ(comparison.result.compared, 1);
}

TEST(Compare, WantsTheSameKindOfNonFiniteValue) {
  const Tolerance loose{.rtol = 1, .atol = 1e30};
  EXPECT_TRUE(compare_values(DType::F16, {NAN, INFINITY, -INFINITY}, {NAN, INFINITY, -INFINITY}).result.passed);
  EXPECT_TRUE(compare_values(DType::F8E4M3, {448}, {INFINITY}).result.passed);
  EXPECT_EQ(compare_values(DType::F16, {1, NAN, INFINITY}, {1, 2, 3}, loose).non_finite, 2);
  EXPECT_EQ(compare_values(DType::F16, {0, INFINITY, NAN}, {NAN, -INFINITY, INFINITY}, loose).result.mismatched, 3);
}

TEST(Compare, SeesEveryBitOfAnInteger) {
  const auto equal = [](DType dtype, uint64_t bits, DType other_dtype, uint64_t other_bits) {
    Array a("a", dtype, {1});
    Array b("b", other_dtype, {1});
    a.memory.set_bits(a.tensor(), 0, bits);
    b.memory.set_bits(b.tensor(), 0, other_bits);
    return compare(elements(a), elements(b), {}, derive_tolerance({.output = dtype})).result.passed;
  };
  EXPECT_FALSE(equal(DType::I64, uint64_t{1} << 60, DType::I64, (uint64_t{1} << 60) + 1));
  EXPECT_FALSE(equal(DType::U64, UINT64_MAX, DType::I64, UINT64_MAX));
  EXPECT_TRUE(equal(DType::I8, 0xFF, DType::I64, UINT64_MAX));
}

TEST(Compare, FindsOneWrongElementAmongMany) {
  Array actual("out", DType::F32, {1500, 1000});
  const Array expected("out", DType::F64, {1500, 1000}, true);
  actual.memory.set_value(actual.tensor(), 1'499'999, 1e-30);
  const Comparison comparison = compare(elements(actual), elements(expected), {}, {});
  EXPECT_EQ(comparison.result.compared, 1'500'000);
  EXPECT_EQ(comparison.worst, 1'499'999);
}

TEST(Gap, LeavesOutTheFinalRounding) {
  const Array exact = array_of(DType::F64, {0.3, 1.001, 100.3});
  const Gap none = measure_gap(elements(array_of(DType::BF16, {0.3, 1.001, 100.3})), elements(exact), {},
                               {.pivot = 2, .typical = 1});
  EXPECT_EQ(none.absolute + none.relative, 0);
  const Gap some = measure_gap(elements(array_of(DType::F32, {0.4, 1.001, 110.33})), elements(exact), {},
                               {.pivot = 2, .typical = 1});
  EXPECT_NEAR(some.absolute, 0.1, 1e-6);
  EXPECT_NEAR(some.relative, 0.1, 1e-6);
  EXPECT_NEAR(some.share(), 0.1 * std::sqrt(2.0 / 3), 1e-6);
}

TEST(Compare, ANearTieExcusesOnlyItsOwnStep) {
  const Array up = array_of(DType::F32, {4, 7, 2, -INFINITY});
  const Array down = array_of(DType::F32, {3, 7, 1, 5});
  const Comparison comparison =
      compare(elements(array_of(DType::F32, {4, 8, 4, -INFINITY})), elements(array_of(DType::F64, {3, 7, 1, 5})), {},
              {}, Ties{elements(up), elements(down)});
  EXPECT_EQ(comparison.result.mismatched, 2);
  EXPECT_EQ(comparison.result.near_ties, 2);
  EXPECT_EQ(comparison.slack, (Slack{{0, 1}, {3, INFINITY}}));
}

ToleranceBasis basis_for(DType output, const std::vector<double>& expected, Arithmetic arithmetic = {}) {
  return {.output = output,
          .arithmetic = arithmetic,
          .scale = survey(elements(array_of(DType::F64, expected)), {}, output),
          .gap = Gap{.samples = 1000}};
}

TEST(Tolerance, FollowsTheScaleOfTheData) {
  const Tolerance unit = derive_tolerance(basis_for(DType::BF16, {0.3, -1.1, 0.7}, {.terms = 1024}));
  const Tolerance small =
      derive_tolerance(basis_for(DType::BF16, {0.3 / 1024, -1.1 / 1024, 0.7 / 1024}, {.terms = 1024}));
  EXPECT_NEAR(unit.rtol, 0x1p-8, 1e-5);
  EXPECT_LT(unit.atol, 1e-5);
  EXPECT_NEAR(small.atol * 1024 / unit.atol, 1, 1e-6);
  EXPECT_EQ(unit.origin, "measured");
}

TEST(Tolerance, IsNotWidenedByAMasksHugeValues) {
  EXPECT_LT(derive_tolerance(basis_for(DType::F32, {0.3, -1e9, 0.7, -1e9})).atol, 1e-4);
}

TEST(Tolerance, IsNotWidenedByMasksThatCoverNearlyAll) {
  for (const double mask : {-1e4, -1e9, -3.4e38}) {
    std::vector<double> expected(1000, mask);
    std::fill_n(expected.begin(), 400, mask / 2);
    std::fill_n(expected.begin(), 100, -100);
    expected.insert(expected.end(), {0.3, -0.7, 1.1});
    EXPECT_LT(derive_tolerance(basis_for(DType::F32, expected)).atol, 1e-4) << mask;
  }
}

TEST(Tolerance, KeepsTheScaleOfOrdinaryValuesBesideOneThatCancelled) {
  std::vector<double> spread{1e-14};
  for (int i = 1; i <= 100; ++i) spread.push_back(10.0 * i);
  EXPECT_GT(derive_tolerance(basis_for(DType::F32, spread)).atol, 1e-4);
  EXPECT_GT(derive_tolerance(basis_for(DType::F32, {500, -600, 700, 800, -900, 0.1})).atol, 1e-4);
}

TEST(Tolerance, AllowsForSubnormalsAndForARoundedReference) {
  EXPECT_GE(derive_tolerance(basis_for(DType::F16, {1e-7, 3e-6})).atol, 0x1p-25);
  EXPECT_NEAR(derive_tolerance(basis_for(DType::F16, {0.25, 3})).rtol, 0x1p-10, 1e-5);
}

TEST(Tolerance, GrowsWithTheTermsAndFasterOnTensorCores) {
  const auto atol = [](Arithmetic arithmetic) {
    return derive_tolerance(basis_for(DType::F32, {0.3}, arithmetic)).atol;
  };
  EXPECT_GT(atol({.terms = 4096}), 5 * atol({.terms = 1}));
  EXPECT_GT(atol({.terms = 4096, .dot = true}), 5 * atol({.terms = 4096}));
}

TEST(Tolerance, ExcusesTheKernelsOwnErrorOnlyUpToACeiling) {
  ToleranceBasis basis = basis_for(DType::F32, {0.9, 1.1}, {.terms = 1024});
  basis.gap->absolute = 1e-4;
  EXPECT_NEAR(derive_tolerance(basis).atol, 8e-4, 1e-5);
  basis.gap->absolute = 1;
  EXPECT_LT(derive_tolerance(basis).atol, 5e-3);
}

TEST(Tolerance, GivenValuesReplaceDerivedOnes) {
  ToleranceBasis basis = basis_for(DType::F16, {0.3});
  basis.atol = 0.5;
  EXPECT_EQ(derive_tolerance(basis).atol, 0.5);
  EXPECT_NEAR(derive_tolerance(basis).rtol, 0x1p-11, 1e-5);
  basis.rtol = 0;
  EXPECT_EQ(derive_tolerance(basis).rtol, 0);
  EXPECT_EQ(derive_tolerance(basis).origin, "given");
}

}  // namespace
}  // namespace tilescope::profiler
