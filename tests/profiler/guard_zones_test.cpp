#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "core/fill.h"
#include "profiler/gpu_context.h"
#include "profiler/tensor_place.h"
#include "tests/profiler/fake_driver/fake_driver.h"

namespace tilescope::profiler {
namespace {

/// The fake GPU's memory is the host's, so a test can play the kernel.
class Guarded : public testing::Test {
 public:
  void upload(const std::vector<NamedTensor>& specs) {
    tensors = TensorSet(specs);
    fill_tensors(tensors, 0);
    memory = std::make_unique<GpuTensors>(context, tensors);
    memory->upload(tensors);
  }

  std::byte* slot(int64_t index) const {
    const int width = byte_size(tensors.tensors().front().spec.dtype);
    return reinterpret_cast<std::byte*>(memory->address_of(0)) + index * width;  // NOLINT(performance-no-int-to-ptr)
  }

  /// Where a write to this slot of the first storage is found, or "".
  std::string stray_at(int64_t index) {
    memory->upload(tensors);
    *slot(index) ^= std::byte{1};
    const std::vector<StrayWrite> found = memory->find_stray_writes({});
    EXPECT_LE(found.size(), 1);
    return found.empty() ? "" : describe_place(tensors.tensors().front(), found.front().lowest);
  }

  FakeDriver driver;
  GpuContext context{list_devices().devices.at(0)};
  TensorSet tensors;
  std::unique_ptr<GpuTensors> memory;
};

TEST_F(Guarded, StartRightAtTheEndsOfATensor) {
  upload({{"x", {.dtype = DType::F16, .shape = {3, 5}, .strides = {1, 3}}}});
  EXPECT_FALSE(memory->has_gaps(0));
  EXPECT_EQ(stray_at(0), "");
  EXPECT_EQ(stray_at(14), "");
  EXPECT_EQ(stray_at(15), "1 element past the end of 'x'");
  EXPECT_EQ(stray_at(-30000), "30000 elements before the start of 'x'");
}

TEST_F(Guarded, CoverTheGapsThatNoViewOwns) {
  upload({{"x", {.shape = {3, 2, 4}, .strides = {-10, 0, 1}, .offset = 22}},
          {"beside", {.shape = {2}, .strides = {1}, .offset = 8, .view_of = "x"}}});
  EXPECT_EQ(stray_at(1), "1 element before the start of 'x'");
  EXPECT_EQ(stray_at(5), "");
  EXPECT_EQ(stray_at(9), "");
  EXPECT_EQ(stray_at(7), "in a gap of 'x', 2 elements past x[2, 0, 3]");
  TensorSet back = tensors;
  memory->download(back);
  EXPECT_EQ(std::memcmp(back.storages()[0].data(), tensors.storages()[0].data(), back.storages()[0].size()), 0);
}

TEST_F(Guarded, CoverTheEndsOfWideGaps) {
  constexpr int64_t kStride = 1 << 23;
  upload({{"x", {.shape = {3, 4}, .strides = {kStride, 1}}}});
  EXPECT_EQ(stray_at(kStride + 3), "");
  EXPECT_EQ(stray_at(kStride + 4), "in a gap of 'x', 1 element past x[1, 3]");
  EXPECT_THAT(stray_at(kStride - 1), testing::EndsWith("past x[0, 3]"));
}

TEST_F(Guarded, AreNanBesideFloatsAndSmallBesideIntegers) {
  for (int number = 0; number <= static_cast<int>(DType::F64); ++number) {
    const auto dtype = static_cast<DType>(number);
    upload({{"x", {.dtype = dtype, .shape = {3}, .strides = {1}}}});
    for (const int64_t index : {-1, 3}) {
      std::array<double, kGuardPatterns> values{};
      for (int pattern = 0; pattern < kGuardPatterns; ++pattern) {
        memory->fill_guards(tensors, 0, {pattern, pattern, pattern});
        uint64_t bits = 0;
        std::memcpy(&bits, slot(index), byte_size(dtype));
        values[pattern] = element_value(dtype, bits);
      }
      if (is_float(dtype)) {
        EXPECT_THAT(values, testing::ElementsAre(testing::IsNan(), testing::Gt(100), testing::Lt(-10)));
      } else {
        EXPECT_THAT(values, testing::ElementsAre(0, 1, 1));
      }
    }
  }
}

}  // namespace
}  // namespace tilescope::profiler
