#include <gmock/gmock.h>

#include "core/fill.h"
#include "profiler/poisoned_run.h"
#include "profiler/timing.h"
#include "tests/profiler/fake_driver/fake_driver.h"

namespace tilescope::profiler {
namespace {

using testing::HasSubstr;

const Abi kAbi{{.name = "x", .dtype = DType::F32, .pointer = true, .tensor = "x"},
               {.name = "out", .dtype = DType::F32, .pointer = true, .tensor = "out"},
               {.name = "n", .bits = 200}};

TensorSet make_inputs(double x = 1) {
  const auto full = [](double value) { return Initializer{Initializer::Kind::Full, value}; };
  TensorSet tensors({{"x", {.shape = {200}, .strides = {1}, .offset = 3, .init = full(x)}},
                     {"out", {.shape = {200}, .strides = {1}, .init = full(0.25)}}});
  fill_tensors(tensors, 0);
  return tensors;
}

GpuOutputs run(const Binary& binary, int64_t programs, const TensorSet& inputs = make_inputs()) {
  const GpuContext context(list_devices().devices.at(0));
  GpuLaunch launch(context, binary, kAbi, {programs, 1, 1}, inputs);
  return run_poisoned(launch, inputs, {"out"}, [] {}, [] {});
}

TEST(Devices, DescribesEachGpu) {
  const FakeDriver driver;
  const DeviceList list = list_devices();
  ASSERT_EQ(list.devices.size(), 1);
  EXPECT_EQ(list.devices[0].name, "Fake GPU");
  EXPECT_EQ(list.devices[0].sm, 90);
  EXPECT_EQ(list.devices[0].memory_bytes, uint64_t{80} << 30);
  EXPECT_EQ(list.driver_version, "12.8");
  EXPECT_EQ(list.problem, "");
}

TEST(Devices, SaysWhyThereAreNone) {
  const auto problem = [](const char* mood, const char* library) {
    const FakeDriver driver(mood, library);
    EXPECT_TRUE(list_devices().devices.empty());
    return list_devices().problem;
  };
  EXPECT_THAT(problem("no-device", TILESCOPE_FAKE_DRIVER), HasSubstr("shows no GPU"));
  EXPECT_THAT(problem("", "/missing/libcuda.so.1"), HasSubstr("no NVIDIA driver was found"));
  EXPECT_THAT(problem("", "libm.so.6"), HasSubstr("has no cuInit"));
}

TEST(GpuLaunch, PassesOffsetPointersAndOptsInToSharedMemory) {
  const FakeDriver driver;
  Binary binary = fake_binary("twice");
  binary.dynamic_shared_bytes = 200'000;
  const GpuOutputs outputs = run(binary, 2);
  EXPECT_EQ(outputs.tensors.value(outputs.tensors.at("out"), 0), 2);
  EXPECT_EQ(outputs.tensors.value(outputs.tensors.at("out"), 199), 2);
  EXPECT_THAT(outputs.written.at("out"), testing::Each(1));
}

TEST(GpuLaunch, FindsUnwrittenElementsAndRestoresThem) {
  const FakeDriver driver;
  for (const int programs : {0, 1}) {
    const GpuOutputs outputs = run(fake_binary("twice"), programs);
    EXPECT_EQ(std::ranges::count(outputs.written.at("out"), 1), programs * 128);
    EXPECT_EQ(outputs.tensors.value(outputs.tensors.at("out"), 128), 0.25);
  }
}

TEST(GpuLaunch, AStoreOfThePoisonItselfCountsAsWritten) {
  const FakeDriver driver;
  TensorSet inputs = make_inputs();
  inputs.set_bits(inputs.at("x"), 5, 0xFFFFFFFF);
  const GpuOutputs outputs = run(fake_binary("twice"), 2, inputs);
  ASSERT_EQ(outputs.tensors.bits(inputs.at("out"), 5), 0xFFFFFFFF);
  EXPECT_THAT(outputs.written.at("out"), testing::Each(1));
}

TEST(GpuLaunch, ExplainsEachFailure) {
  const auto changed = [](auto Binary::* field, auto value) {
    Binary binary = fake_binary("twice");
    binary.*field = value;
    return binary;
  };
  const struct {
    Binary binary;
    ExitStatus status;
    const char* code;
    const char* words;
    const char* mood = "";
    int64_t programs = 2;
  } cases[] = {
      {fake_binary("crash"), ExitStatus::CheckFailed, "gpu-fault", "outside its tensor"},
      {fake_binary("twice", "sm_80"), ExitStatus::MachineLacks, "wrong-arch", "--arch sm_90"},
      {fake_binary("twice"), ExitStatus::MachineLacks, "toolchain-mismatch", "update the driver", "old"},
      {fake_binary("other"), ExitStatus::BadInput, "binary", "no kernel 'other'"},
      {changed(&Binary::cubin, "\177ELF"), ExitStatus::BadInput, "binary", "not a whole cubin"},
      {changed(&Binary::dynamic_shared_bytes, 300'000), ExitStatus::BadInput, "shared-memory", "num_stages"},
      {changed(&Binary::threads, 2048), ExitStatus::BadInput, "launch", "num_warps"},
      {fake_binary("twice"), ExitStatus::BadInput, "limit", "axis 0 of the grid", "", int64_t{1} << 32},
  };
  for (const auto& test : cases) {
    const FakeDriver driver(test.mood);
    try {
      run(test.binary, test.programs);
      ADD_FAILURE() << "no " << test.code;
    } catch (const Failure& failure) {
      EXPECT_EQ(failure.status(), test.status) << failure.what();
      EXPECT_EQ(failure.diagnostic().code, test.code);
      EXPECT_THAT(failure.what(), HasSubstr(test.words));
    }
  }
}

TEST(Timing, CountsOnlyTheKernelWithColdL2AndRestoredInputs) {
  const FakeDriver driver;
  const TensorSet inputs = make_inputs();
  const GpuContext context(list_devices().devices.at(0));
  GpuLaunch launch(context, fake_binary("accumulate"), kAbi, {2, 1, 1}, inputs);
  launch.upload(inputs, inputs.at("x").storage);
  const Timing timing = time_launch(launch, inputs, {inputs.at("out").storage}, [] {});
  EXPECT_NEAR(timing.median_us, 500, 0.01);
  EXPECT_GE(timing.launches, 1);
  EXPECT_THROW(time_launch(launch, inputs, {}, [] {}), KernelFault);
}

TEST(Timing, MedianIgnoresOutliers) {
  EXPECT_EQ(median({3, 900, 1}), 3);
  EXPECT_EQ(median({4, 900, 1, 2}), 3);
}

}  // namespace
}  // namespace tilescope::profiler
