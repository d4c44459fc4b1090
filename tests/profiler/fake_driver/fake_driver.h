#pragma once

#include <cstdlib>
#include <string>

#include "core/binary.h"

namespace tilescope {

/// While it lives, the CUDA driver is fake_cuda.cpp: one sm_90 GPU whose kernels are a few host functions.
/// `mood` may be "no-device", "no-memory" (no room for the L2 flush) or "old" (refuses every binary).
class FakeDriver {
 public:
  explicit FakeDriver(const char* mood = "", const char* library = TILESCOPE_FAKE_DRIVER) {
    setenv("TILESCOPE_CUDA_DRIVER", library, 1);
    setenv("FAKE_CUDA_MOOD", mood, 1);
  }
  FakeDriver(const FakeDriver&) = delete;
  FakeDriver& operator=(const FakeDriver&) = delete;
  ~FakeDriver() { unsetenv("TILESCOPE_CUDA_DRIVER"); }
};

/// A binary for the fake driver. Each kernel takes (f32* x, f32* out, i32 n), and a program covers 128 elements:
/// "twice" stores 2 * x, "accumulate" adds x to out and crashes if out passes 1.5, "clobber" doubles x too, and
/// "crash" always crashes.
inline Binary fake_binary(std::string entry, std::string arch = "sm_90a") {
  std::string image = "\177ELF";
  image.resize(64);
  return {.cubin = image + arch, .entry = std::move(entry), .arch = std::move(arch), .threads = 128};
}

}  // namespace tilescope
