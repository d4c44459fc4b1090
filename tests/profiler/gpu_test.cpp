#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "core/fill.h"
#include "profiler/peaks.h"
#include "profiler/poisoned_run.h"
#include "profiler/statistics.h"
#include "profiler/timing.h"
#include "tests/profiler/fake_driver/fake_driver.h"

namespace tilescope::profiler {
namespace {

using testing::ElementsAre;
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
  const GpuTensors memory(context, inputs);
  GpuLaunch launch(memory, binary, kAbi, {programs, 1, 1});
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
      {fake_binary("crash"), ExitStatus::CheckFailed, "gpu-fault", "tensor memory", "leak"},
      {fake_binary("twice", "sm_80"), ExitStatus::MachineLacks, "toolchain-mismatch", "--arch sm_90"},
      {fake_binary("twice"), ExitStatus::MachineLacks, "toolchain-mismatch", "update the driver", "old"},
      {fake_binary("other"), ExitStatus::BadInput, "binary", "no kernel 'other'"},
      {changed(&Binary::cubin, "\177ELF"), ExitStatus::BadInput, "binary", "not a whole cubin"},
      {changed(&Binary::dynamic_shared_bytes, 300'000), ExitStatus::BadInput, "shared-memory", "num_stages"},
      {changed(&Binary::threads, 2048), ExitStatus::BadInput, "launch", "num_warps"},
      {fake_binary("twice", "sm_90", {8, 8, 4, 8}), ExitStatus::BadInput, "abi",
       "takes 4 parameters, but the launch passes 3"},
      {fake_binary("twice", "sm_90", {8, 8, 8}), ExitStatus::BadInput, "abi",
       "has 8 bytes, but the launch passes 4 for 'n'"},
      {changed(&Binary::cluster, std::array{32, 1, 1}), ExitStatus::BadInput, "launch", "smaller cluster"},
      {changed(&Binary::cluster, std::array{2, 1, 1}), ExitStatus::BadInput, "limit", "such clusters", "", INT32_MAX},
      {changed(&Binary::cooperative, true), ExitStatus::BadInput, "launch", "at once", "", 133},
      {changed(&Binary::block, std::array{1, 1, 1}), ExitStatus::MachineLacks, "toolchain-mismatch", "CUDA 13.0"},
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

/// Launches "idle" on one tensor, `t`.
class Passing : public testing::Test {
 public:
  const FakeLaunch& launch(const Binary& binary, const Abi& abi, const Grid& grid = {1, 1, 1}) {
    const TensorSet tensors({{"t", spec}});
    const GpuTensors memory(context, tensors);
    address = memory.address_of(tensors.at("t"));
    GpuLaunch(memory, binary, abi, grid).enqueue();
    return FakeDriver::last_launch();
  }

  FakeTensorMap encoded(const TensorMap& map) {
    return as<FakeTensorMap>(
        launch(fake_binary("idle", "sm_90", {4, 128}), {{}, {.tensor = "t", .tensor_map = map}}).parameters.at(1));
  }

  template <class T>
  static T as(const std::string& bytes) {
    T value{};
    std::memcpy(static_cast<void*>(&value), bytes.data(), std::min(sizeof(T), bytes.size()));
    return value;
  }

  FakeDriver driver{"cuda13"};
  GpuContext context{list_devices().devices.at(0)};
  TensorSpec spec{.dtype = DType::F16, .shape = {3, 100, 70}, .strides = {8000, 80, 1}, .offset = 8};
  cuda::Address address = 0;
};

TEST_F(Passing, ScalarsOfEachWidthAndNullPointers) {
  const Abi abi{{.dtype = DType::F16, .bits = 0x3C00},
                {.dtype = DType::I64, .bits = 0x1122334455667788},
                {.dtype = DType::Bool, .bits = 1},
                {.dtype = DType::Bool, .bits = 1},
                {.pointer = true},
                {.pointer = true, .scratch = Scratch{}}};
  std::vector<uint64_t> values;
  for (const std::string& bytes : launch(fake_binary("idle", "sm_90", {2, 8, 1, 4, 8, 8}), abi).parameters) {
    values.push_back(as<uint64_t>(bytes));
  }
  EXPECT_THAT(values, ElementsAre(0x3C00, 0x1122334455667788, 1, 1, 0, 0));
}

TEST_F(Passing, AClusterForEachProgramAndScratchForEachBlock) {
  Binary binary = fake_binary("idle", "sm_90", {8});
  binary.cluster = {8, 2, 1};
  const FakeLaunch& seen = launch(binary, {{.pointer = true, .scratch = Scratch{384, 4096}}}, {5, 3, 2});
  EXPECT_THAT(seen.grid, ElementsAre(40, 6, 2));
  EXPECT_THAT(seen.block, ElementsAre(128, 1, 1));
  EXPECT_THAT(seen.attributes,
              ElementsAre(testing::Pair(4, ElementsAre(8, 2, 1)), testing::Pair(5, ElementsAre(1, 0, 0))));
  EXPECT_EQ(as<uint64_t>(seen.parameters.at(0)) % 4096, 0);
  EXPECT_GE(seen.room.at(0), 40 * 6 * 2 * 384);
}

TEST_F(Passing, ABlockOfThreeAxesCooperatively) {
  Binary binary = fake_binary("idle", "sm_90", {});
  binary.block = {16, 4, 2};
  EXPECT_THAT(launch(binary, {}).attributes, testing::IsEmpty());
  binary.cooperative = true;
  const FakeLaunch& seen = launch(binary, {});
  EXPECT_THAT(seen.block, ElementsAre(16, 4, 2));
  EXPECT_THAT(seen.attributes, ElementsAre(testing::Pair(2, ElementsAre(1, 0, 0))));
  EXPECT_FALSE(seen.from_library);
}

TEST_F(Passing, ATileKernelComesFromALibraryAndMayHaveHiddenParameters) {
  Binary binary = fake_binary("idle", "sm_90", {8, 128});
  binary.block = {1, 1, 1};
  const FakeLaunch& seen = launch(binary, {{.pointer = true, .tensor = "t"}});
  EXPECT_TRUE(seen.from_library);
  EXPECT_THAT(seen.block, ElementsAre(1, 1, 1));
}

TEST_F(Passing, ATableInGlobalMemory) {
  const Abi abi{{.pointer = true, .table = {{.pointer = true, .tensor = "t"}, {.bits = 70}}}};
  const FakeLaunch& seen = launch(fake_binary("idle", "sm_90", {8}), abi);
  ASSERT_EQ(seen.room.at(0), 16);
  EXPECT_THAT(std::span(as<const uint64_t*>(seen.parameters.at(0)), 2), ElementsAre(address, 70));
}

TEST_F(Passing, AStructureByValue) {
  AbiParameter structure{
      .table = {{.dtype = DType::U8, .bits = 7}, {.dtype = DType::U8}, {.dtype = DType::I16, .bits = 9}}};
  structure.table.resize(36, {.dtype = DType::I32, .bits = 5});
  structure.table.push_back({.pointer = true, .tensor = "t"});
  const FakeLaunch& seen = launch(fake_binary("idle", "sm_90", {144, 4}), {structure, {.bits = 3}});
  const std::string& bytes = seen.parameters.at(0);
  EXPECT_EQ(as<uint64_t>(bytes.substr(0, 8)), 0x5'0009'0007);
  EXPECT_EQ(as<uint64_t>(bytes.substr(136)), address);
  EXPECT_EQ(as<int32_t>(seen.parameters.at(1)), 3);
}

TEST_F(Passing, ATensorMapWithItsInnermostAxisFirst) {
  const FakeTensorMap map = encoded({.box = {1, 16, 32}, .swizzle_bytes = 64, .data_type = 6, .fill_with_nan = true});
  EXPECT_EQ(map.address, address);
  EXPECT_THAT(map.extents, ElementsAre(70, 100, 3));
  EXPECT_THAT(map.strides, ElementsAre(160, 16000));
  EXPECT_THAT(map.box, ElementsAre(32, 16, 1));
  EXPECT_THAT((std::array{map.data_type, map.swizzle, map.fill}), ElementsAre(6, 2, 1));
  EXPECT_EQ(encoded({.box = {1, 16, 64}, .swizzle_bytes = 128}).swizzle, 3);
  EXPECT_EQ(encoded({.box = {1, 16, 128}}).swizzle, 0);
}

TEST_F(Passing, ExplainsATensorMapThatCannotBe) {
  const auto expect_refusal = [&](const TensorMap& map, const char* words) {
    EXPECT_THAT([&] { encoded(map); }, testing::ThrowsMessage<InputError>(HasSubstr(words)));
  };
  const TensorMap fine{.box = {1, 16, 32}};
  expect_refusal({.box = {16, 32}}, "its block has 2");
  expect_refusal({.box = {1, 512, 32}}, "1 to 256");
  expect_refusal({.box = {1, 16, 4}}, "has 8 bytes");
  expect_refusal({.box = {1, 16, 32}, .swizzle_bytes = 32}, "swizzle of 32");
  expect_refusal({.box = {1, 16, 32}, .data_type = 99}, "the driver refused");
  spec.strides[1] = 70;
  expect_refusal(fine, "the stride of axis 1 is 70 elements");
  spec.strides[2] = 2;
  expect_refusal(fine, "its last stride is 2");
  spec.offset = 3;
  expect_refusal(fine, "offset a multiple of 8");
}

TEST(Timing, CountsOnlyTheKernelWithColdL2AndRestoredInputs) {
  const FakeDriver driver;
  const TensorSet inputs = make_inputs();
  const GpuContext context(list_devices().devices.at(0));
  const GpuTensors memory(context, inputs);
  GpuLaunch launch(memory, fake_binary("accumulate"), kAbi, {2, 1, 1});
  GpuLaunch slow(memory, fake_binary("slow"), kAbi, {2, 1, 1});
  memory.upload(inputs);
  std::vector<TimedLaunch> timed{{&launch, &inputs, {inputs.at("out").storage}}, {&slow, &inputs}};
  const auto times = time_launches(Rig(timed), [] {});
  EXPECT_THAT(times.at(0), testing::Each(testing::DoubleNear(500, 0.01)));
  EXPECT_THAT(times.at(1), testing::Each(testing::DoubleNear(550, 0.01)));
  EXPECT_EQ(times[0].size(), times[1].size());
  EXPECT_GE(times[0].size(), kFewestPairs);
  timed[0].restored.clear();
  EXPECT_THROW(time_launches(Rig(timed), [] {}), KernelFault);
}

TEST(Timing, DropsThrottledLapsUnlessMostAre) {
  std::vector<Lap> laps(20, {100, 1900});
  laps.insert(laps.end(), 15, {170, 1100});
  laps.push_back({101});
  const Timing timing = summarise(laps, 1980);
  EXPECT_EQ(timing.throttled, 15);
  EXPECT_EQ(timing.upper_quartile_us, 100);
  EXPECT_EQ(timing.sm_clock_mhz, 1900);
  EXPECT_TRUE(timing.settled);

  laps.insert(laps.end(), 7, {170, 1100});
  const Timing limited = summarise(laps, 1980);
  EXPECT_EQ(limited.throttled, 0);
  EXPECT_EQ(limited.median_us, 170);
  EXPECT_FALSE(limited.settled);
  EXPECT_FALSE(summarise({{5}}, std::nullopt).settled);
}

TEST(Timing, ASaggingClockIsStrainAndAnOutlierIsNot) {
  std::vector<Lap> laps(20, {205, 1975});
  laps[3] = {900, 400};
  EXPECT_FALSE(strains_gpu(laps, 1980));
  laps.assign(20, {205, 1810});
  EXPECT_TRUE(strains_gpu(laps, 1980));
  EXPECT_FALSE(strains_gpu(laps, std::nullopt));
  EXPECT_FALSE(strains_gpu({{205}}, 1980));
}

TEST(Peaks, FollowTheClocksAndAreMissingForAnUnknownChip) {
  DeviceFacts h100{.sm = 90, .multiprocessors = 132, .sm_clock_mhz = 1980, .memory_clock_mhz = 2619, .bus_bits = 5120};
  const Profile known{.peaks = peaks_by_formula(h100)};
  EXPECT_NEAR(*known.peak("dram"), 3.35e12, 0.01e12);
  EXPECT_NEAR(*known.peak("f32"), 66.9e12, 0.1e12);
  EXPECT_EQ(*known.peak("f8"), 4 * *known.peak("tf32"));
  h100.sm = 130;
  EXPECT_FALSE(Profile{.peaks = peaks_by_formula(h100)}.peak("f16"));
}

TEST(Peaks, ThoseOfASharedGpuAreToldFromThoseOfAGeForce) {
  const auto is_held_back = [](int sm, const std::string& unit, double share) {
    std::vector<Peak> peaks{
        {"dram", 100, 96}, {"f32", 100, 96}, {"f16", 100, 88}, {"f8", std::nullopt, 1}, {"i8", 100}};
    std::ranges::find(peaks, unit, &Peak::unit)->measured = 100 * share;
    return are_held_back(peaks, sm);
  };
  EXPECT_FALSE(is_held_back(90, "f16", 0.88));
  EXPECT_TRUE(is_held_back(90, "f16", 0.5));
  EXPECT_FALSE(is_held_back(89, "f16", 0.5));
  EXPECT_TRUE(is_held_back(89, "dram", 0.5));
  EXPECT_TRUE(is_held_back(89, "f32", 0.5));
}

TEST(Statistics, MedianIgnoresOutliers) {
  EXPECT_EQ(median({3, 900, 1}), 3);
  EXPECT_EQ(median({4, 900, 1, 2}), 3);
}

/// Pairs of times from a GPU whose clock sinks by a fifth, with skewed noise, and one launch in 20 held up.
class NoisyGpu {
 public:
  TimeDifference compare(double ratio, int pairs, double noise) {
    std::array<std::vector<double>, 2> times;
    for (int i = 0; i < 2 * pairs; ++i) {
      const double clock = 1 + 0.2 * std::floor(i / 2.0) / pairs;
      const double delay = -noise * std::log(uniform()) + (uniform() < 0.05 ? 3 : 0);
      times[i % 2].push_back(200 * (i % 2 == 0 ? 1 : ratio) * clock * (1 + delay));
    }
    return compare_times(times[0], times[1]);
  }

 private:
  double uniform() {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return (static_cast<double>(state_ >> 11) + 0.5) * 0x1p-53;
  }

  uint64_t state_ = 1;
};

TEST(Statistics, TheIntervalHoldsTheTrueRatio) {
  NoisyGpu gpu;
  for (const int pairs : {kFewestPairs, 40, 300}) {
    for (const double ratio : {1.0, 1.3}) {
      int misses = 0;
      for (int trial = 0; trial < 500; ++trial) {
        const TimeDifference time = gpu.compare(ratio, pairs, 0.2);
        misses += time.ratio_low <= ratio && ratio <= time.ratio_high ? 0 : 1;
      }
      EXPECT_LE(misses, 8) << pairs << " pairs at " << ratio;
    }
  }
}

TEST(Statistics, FindsTwoPercentUnderDriftAndOutliersAndNothingInOneKernel) {
  NoisyGpu gpu;
  for (int trial = 0; trial < 100; ++trial) {
    EXPECT_EQ(gpu.compare(1.02, 200, 0.01).verdict, TimeVerdict::Slower);
    EXPECT_EQ(gpu.compare(0.98, 200, 0.01).verdict, TimeVerdict::Faster);
    EXPECT_EQ(gpu.compare(1, 200, 0.01).verdict, TimeVerdict::NoDifference);
  }
}

TEST(Statistics, TheIntervalIsThatOfTheSignTest) {
  std::vector<double> side;
  for (int i = 1; i <= 100; ++i) side.push_back(i * 1e6);
  const TimeDifference time = compare_times(std::vector(100, 1e6), side);
  EXPECT_EQ(time.ratio, 50.5);
  EXPECT_NEAR(time.ratio_low, 37 / 1.005, 1e-3);
  EXPECT_NEAR(time.ratio_high, 64 * 1.005, 1e-3);
}

TEST(Statistics, WhatTheTimerCannotResolveIsNoDifference) {
  const auto verdict = [](double first, double second) {
    return compare_times(std::vector(500, first), std::vector(500, second)).verdict;
  };
  EXPECT_EQ(verdict(4, 4.2), TimeVerdict::NoDifference);
  EXPECT_EQ(verdict(1000, 1004), TimeVerdict::NoDifference);
  EXPECT_EQ(verdict(0, 0), TimeVerdict::NoDifference);
  EXPECT_EQ(verdict(4, 4.5), TimeVerdict::Slower);
}

}  // namespace
}  // namespace tilescope::profiler
