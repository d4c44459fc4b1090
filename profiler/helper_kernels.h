#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profiler/gpu_context.h"

namespace tilescope::profiler {

/// Kernels of our own, which the driver compiles from PTX. Each parameter is 64 bits wide.
class PtxModule {
 public:
  /// Nothing if the driver cannot compile it, as in a container without its JIT library.
  static std::optional<PtxModule> load(const GpuContext& context, const std::string& ptx);

  void launch(const char* name, unsigned blocks, unsigned threads, std::vector<uint64_t> arguments) const;

 private:
  PtxModule(const GpuContext& context, cuda::Module module) : context_(&context), module_(module) {}

  const GpuContext* context_;
  cuda::Module module_;
};

/// What one SM's clock and the GPU's timer read at one moment.
struct ClockStamp {
  uint64_t cycles = 0;
  uint64_t nanoseconds = 0;
  uint64_t multiprocessor = 0;
};

/// Has `stamp(ClockStamp* to)`, `spin(nanoseconds)`, and `read(address)`, of which each thread reads 16 bytes.
std::string helper_ptx();

/// Queues a read of whole multiples of 4 KiB of scratch memory. So that the reads are kept, some rare values get
/// changed.
void read_through(const PtxModule& helpers, cuda::Address start, size_t bytes);

}  // namespace tilescope::profiler
