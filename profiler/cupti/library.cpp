#include "profiler/cupti/library.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "core/file.h"

namespace tilescope::profiler::cupti {
namespace {

constexpr int kNotCompatible = 14;
constexpr int kNotInitialized = 15;
constexpr int kHardwareBusy = 26;
constexpr int kNotSupported = 27;
constexpr int kVirtualised = 33;
constexpr int kNoPrivileges = 35;
constexpr int kOtherSubscriber = 39;
constexpr int kVirtualisedNoPrivileges = 40;
constexpr int kLastUnsupportedDevice = 45;
constexpr int kUnknownChip = 46;

/// From CUDA 13 on, 130001 is 13.0.1. Before, the versions were counted, and 24 came with 12.6.
constexpr unsigned kFirstDottedVersion = 130000;

std::string_view cure_for(int status) {
  if (status == kNoPrivileges || status == kVirtualisedNoPrivileges) {
    return "the driver lets only administrators read counters. Run as root (in a container, with --cap-add SYS_ADMIN), "
           "or put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in /etc/modprobe.d and reboot";
  }
  if (status == kHardwareBusy || status == kOtherSubscriber) {
    return "another program is using the counters. Stop that profiler, or pause DCGM with `dcgmi profile --pause`";
  }
  if (status == kVirtualised || status == kNotSupported ||
      (status > kVirtualisedNoPrivileges && status <= kLastUnsupportedDevice)) {
    return "this GPU cannot be profiled as it is set up: virtual, partitioned, or confidential. Use a whole one";
  }
  if (status == kNotCompatible || status == kNotInitialized || status == kUnknownChip) {
    return "it does not fit this driver or GPU. Use the CUPTI of the CUDA version that nvidia-smi shows";
  }
  return "check that no other profiler or DCGM is running, and that a sandbox does not hide the counters";
}

}  // namespace

Library::Library(const std::vector<std::string>& paths, int driver_version, std::string_view cure) {
  std::string refusal = "CUPTI was not found";
  for (const std::string& path : paths) {
    void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) {
      if (is_file(path)) refusal = fmt::format("CUPTI does not load ({})", dlerror());
      continue;
    }
    const auto get_version = reinterpret_cast<int (*)(unsigned*)>(dlsym(handle, "cuptiGetVersion"));
    if (get_version == nullptr || get_version(&version_) != 0 || dlsym(handle, "cuptiRangeProfilerEnable") == nullptr) {
      refusal = fmt::format("{} is too old", path);
    } else if (version_ >= kFirstDottedVersion && version_ / 10000 > driver_version / 1000) {
      refusal = fmt::format("{} is for CUDA {}, which is newer than the driver's {}.{}", path, version(),
                            driver_version / 1000, driver_version % 1000 / 10);
    } else {
      // It asks for these by their bare names, and would miss those in a folder that the loader does not search.
      for (const char* sibling : {"/libnvperf_host.so", "/libnvperf_target.so"}) {
        if (is_file(path)) dlopen((folder_of(path) + sibling).c_str(), RTLD_NOW | RTLD_LOCAL);
      }
      handle_ = handle;
      path_ = path;
      return;
    }
    dlclose(handle);
  }
  throw MachineError("no-cupti", fmt::format("{}; {}", refusal, cure));
}

void require_permission() {
  std::ifstream settings("/proc/driver/nvidia/params");
  for (std::string line; geteuid() != 0 && std::getline(settings, line);) {
    if (line == "RmProfilingAdminOnly: 1")
      throw MachineError("cupti", fmt::format("counters are forbidden; {}", cure_for(kNoPrivileges)));
  }
}

std::string Library::version() const {
  return version_ >= kFirstDottedVersion ? fmt::format("{}.{}", version_ / 10000, version_ / 100 % 100) : "12";
}

int Library::invoke(const char* function, void* parameters) const {
  const auto address = reinterpret_cast<int (*)(void*)>(dlsym(handle_, function));
  return address != nullptr ? address(parameters) : kNotCompatible;
}

void Library::detach() const {
  if (const auto finalize = reinterpret_cast<int (*)()>(dlsym(handle_, "cuptiFinalize"))) finalize();
}

void Library::attach(void* context) const {
  One parameters{.object = context};
  if (try_call("cuptiPCSamplingEnable", parameters) == 0) try_call("cuptiPCSamplingDisable", parameters);
}

MachineError Library::explain(std::string_view function, int status) const {
  const char* name = "an unknown error";
  if (const auto describe = reinterpret_cast<int (*)(int, const char**)>(dlsym(handle_, "cuptiGetResultString"))) {
    describe(status, &name);
  }
  return {"cupti", fmt::format("CUPTI {} gave {} in {}; {}", version(), name, function, cure_for(status))};
}

}  // namespace tilescope::profiler::cupti
