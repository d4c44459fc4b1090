#pragma once

#include <optional>
#include <string>

#include "profiler/devices.h"

namespace tilescope::jobs {

/// What a build needs to know of the machine that will run it.
struct TargetGpu {
  std::optional<int> sm;              ///< 90 for sm_90.
  std::optional<int> driver_version;  ///< 13000 for CUDA 13.0.
};

TargetGpu target_gpu_of(const std::optional<profiler::DeviceInfo>& gpu, std::string_view driver_version);

/// As the `device` of a request for a build, which needs no more of a GPU than this: "like 90 cuda 13000".
std::string target_text(const TargetGpu& gpu);

/// Makes this process's builds follow the GPU of a `target_text`; after any other text, this machine's first again.
void follow_target(const std::string& device);

/// For this machine's own GPU, asking starts the driver, once.
TargetGpu target_gpu();

}  // namespace tilescope::jobs
