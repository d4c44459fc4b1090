#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "core/binary.h"
#include "tests/profiler/fake_driver/fake_launch.h"

namespace tilescope {

/// While it lives, the CUDA driver is fake_cuda.cpp: one sm_90 GPU whose kernels are a few host functions.
/// `mood` may be "no-device", "no-memory" (no room for the L2 flush), "old" (refuses every binary) "cuda13" (else
/// it is of CUDA 12.8), "pair" (two GPUs, CUDA 13) or "ampere" (another model, sm_80).
class FakeDriver {
 public:
  explicit FakeDriver(const char* mood = "", const char* library = TILESCOPE_FAKE_DRIVER) {
    setenv("TILESCOPE_CUDA_DRIVER", library, 1);
    setenv("FAKE_CUDA_MOOD", mood, 1);
  }
  FakeDriver(const FakeDriver&) = delete;
  FakeDriver& operator=(const FakeDriver&) = delete;
  ~FakeDriver() { unsetenv("TILESCOPE_CUDA_DRIVER"); }

  static const FakeLaunch& last_launch() {
    return *static_cast<const FakeLaunch*>(dlsym(dlopen(TILESCOPE_FAKE_DRIVER, RTLD_NOW), "fake_last_launch"));
  }
};

/// A binary for the fake driver, whose kernel has parameters of these sizes. "idle" does nothing. The others take
/// (f32* x, f32* out, i32 n), and a program covers 128 elements: "twice" stores 2 * x, "slow" does so in 10% more time,
/// "nearly" is one step off in out[1], "varying" is so in every other launch, "thrice" stores 3 * x, "accumulate" adds
/// x to out and crashes if out passes 1.5, "clobber" doubles x too, and "crash" always crashes.
inline Binary fake_binary(std::string entry, std::string arch = "sm_90a",
                          const std::vector<unsigned char>& sizes = {8, 8, 4}) {
  std::string image = "\177ELF";
  image.resize(64);
  image += arch + '\0' + std::string(sizes.begin(), sizes.end());
  return {.cubin = std::move(image), .entry = std::move(entry), .arch = std::move(arch), .threads = 128};
}

}  // namespace tilescope
