#include "app/jobs/building/target_gpu.h"

#include <fmt/core.h>

#include "compiler/toolchain/scan.h"

namespace tilescope::jobs {
namespace {

constexpr std::string_view kPrefix = "like ";

std::optional<TargetGpu> followed;

}  // namespace

TargetGpu target_gpu_of(const std::optional<profiler::DeviceInfo>& gpu, std::string_view driver_version) {
  if (!gpu) return {};
  const std::optional<int> major = toolchain::take_number(driver_version);
  if (!major) return {gpu->sm};
  return {gpu->sm, *major * 1000 + toolchain::number_after(driver_version, ".").value_or(0) * 10};
}

std::string target_text(const TargetGpu& gpu) {
  const auto text = [](std::optional<int> number) { return number ? std::to_string(*number) : "none"; };
  return fmt::format("{}{} cuda {}", kPrefix, text(gpu.sm), text(gpu.driver_version));
}

void follow_target(const std::string& device) {
  followed.reset();
  if (!device.starts_with(kPrefix)) return;
  followed = {toolchain::number_after(device, kPrefix), toolchain::number_after(device, " cuda ")};
}

TargetGpu target_gpu() {
  if (followed) return *followed;
  static const TargetGpu own = [] {
    const profiler::DeviceList list = profiler::list_devices();
    return list.devices.empty() ? TargetGpu() : target_gpu_of(list.devices.front(), list.driver_version);
  }();
  return own;
}

}  // namespace tilescope::jobs
