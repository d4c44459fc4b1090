#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tilescope::profiler {

struct DeviceInfo {
  int index = 0;  ///< The N of "cuda:N".
  std::string name;
  int sm = 0;  ///< 90 for sm_90.
  uint64_t memory_bytes = 0;
  int multiprocessors = 0;
  int max_shared_bytes = 0;  ///< For one block, after opting in.
  int l2_bytes = 0;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::string driver_version;  ///< The newest CUDA that the driver runs, such as "13.0"; "" without a driver.
  std::string problem;         ///< If there are no devices: why, and the cure.
};

/// The GPUs that the driver shows. Never throws, and creates no context, but the first call starts the driver, which
/// can take a second. The driver is libcuda.so.1, or the library that TILESCOPE_CUDA_DRIVER names.
DeviceList list_devices();

}  // namespace tilescope::profiler
