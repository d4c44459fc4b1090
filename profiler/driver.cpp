#include "profiler/driver.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>

#include "core/diagnostic.h"

namespace tilescope::profiler::cuda {
namespace {

template <typename FunctionPointer>
void bind(void* library, const char* symbol, FunctionPointer& function, bool required) {
  function = reinterpret_cast<FunctionPointer>(dlsym(library, symbol));
  if (function != nullptr || !required) return;
  throw MachineError("no-driver", fmt::format("the CUDA driver has no {}; install a newer NVIDIA driver", symbol));
}

}  // namespace

std::string Driver::describe(Status status) const {
  const char* name = nullptr;
  const char* text = nullptr;
  if (error_name(status, &name) != Status::Success || error_text(status, &text) != Status::Success) {
    return fmt::format("CUDA error {}", static_cast<int>(status));
  }
  return fmt::format("{} ({})", text, name);
}

void Driver::require(Status status, std::string_view action) const {
  if (status == Status::Success) return;
  const bool full = status == Status::OutOfMemory;
  throw MachineError(full ? "out-of-memory" : "driver",
                     fmt::format("the CUDA driver could not {}: {}; {}", action, describe(status),
                                 full ? "free some GPU memory, or make the launch smaller with --set"
                                      : "check with nvidia-smi that the GPU is healthy and not reserved"));
}

Driver load_driver() {
  const char* chosen = std::getenv("TILESCOPE_CUDA_DRIVER");
  void* library = dlopen(chosen != nullptr && *chosen != '\0' ? chosen : "libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw MachineError("no-driver", fmt::format("no NVIDIA driver was found ({}); install one, or in a container pass "
                                                "the GPU in (docker run --gpus all)",
                                                dlerror()));
  }
  Driver driver;
#define TILESCOPE_BIND(member, symbol, ...) bind(library, #symbol, driver.member, required);
  bool required = true;
  TILESCOPE_CUDA_FUNCTIONS(TILESCOPE_BIND)
  required = false;
  TILESCOPE_NEWER_CUDA_FUNCTIONS(TILESCOPE_BIND)
#undef TILESCOPE_BIND
  return driver;
}

}  // namespace tilescope::profiler::cuda
