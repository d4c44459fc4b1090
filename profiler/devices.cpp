#include "profiler/devices.h"

#include <fmt/core.h>

#include <array>
#include <cstdlib>

#include "core/diagnostic.h"
#include "profiler/driver.h"

namespace tilescope::profiler {
namespace {

using cuda::DeviceAttribute;
using cuda::Status;

std::string why_no_devices(const cuda::Driver& driver, Status status) {
  switch (status) {
    case Status::Success:
    case Status::NoDevice:
      if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
        return fmt::format("the NVIDIA driver shows no GPU with CUDA_VISIBLE_DEVICES='{}'; unset or correct it",
                           visible);
      }
      return "the NVIDIA driver shows no GPU; check that nvidia-smi lists one";
    case Status::StubLibrary:
      return "libcuda.so.1 is the toolkit's stub, not a driver; take its stubs folder out of LD_LIBRARY_PATH";
    case Status::SystemDriverMismatch:
      return "the NVIDIA driver's library and kernel module differ in version; reboot, or install the driver again";
    default:
      return fmt::format("the NVIDIA driver did not start: {}; check that nvidia-smi works", driver.describe(status));
  }
}

DeviceInfo describe_device(const cuda::Driver& driver, int index) {
  const auto ask = [&](Status status) { driver.require(status, fmt::format("describe GPU {}", index)); };
  cuda::Device device = 0;
  ask(driver.device(&device, index));
  const auto attribute = [&](DeviceAttribute which) {
    int value = 0;
    ask(driver.device_attribute(&value, which, device));
    return value;
  };
  std::array<char, 256> name{};
  ask(driver.device_name(name.data(), name.size() - 1, device));
  size_t memory = 0;
  ask(driver.device_memory(&memory, device));
  return {.index = index,
          .name = name.data(),
          .sm = attribute(DeviceAttribute::ComputeCapabilityMajor) * 10 +
                attribute(DeviceAttribute::ComputeCapabilityMinor),
          .memory_bytes = memory,
          .multiprocessors = attribute(DeviceAttribute::MultiprocessorCount),
          .max_shared_bytes = attribute(DeviceAttribute::MaxSharedMemoryPerBlockOptin),
          .l2_bytes = attribute(DeviceAttribute::L2CacheSize)};
}

}  // namespace

DeviceList list_devices() {
  DeviceList list;
  try {
    const cuda::Driver driver = cuda::load_driver();
    if (int version = 0; driver.driver_version(&version) == Status::Success) {
      list.driver_version = fmt::format("{}.{}", version / 1000, version % 1000 / 10);
    }
    int count = 0;
    Status status = driver.init(0);
    if (status == Status::Success) status = driver.device_count(&count);
    for (int index = 0; index < count; ++index) list.devices.push_back(describe_device(driver, index));
    if (count == 0) list.problem = why_no_devices(driver, status);
  } catch (const MachineError& error) {
    list.problem = error.what();
  }
  return list;
}

}  // namespace tilescope::profiler
