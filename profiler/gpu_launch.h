#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/binary.h"
#include "profiler/gpu_context.h"

namespace tilescope::profiler {

using Grid = std::array<int64_t, 3>;

/// A loaded kernel with its parameters bound to `memory`, which must outlive it.
class GpuLaunch {
 public:
  /// `grid` counts programs, each of which is one cluster of the binary's. Throws MachineError with code
  /// `toolchain-mismatch` for a binary that this GPU or driver cannot load, and InputError for a launch that cannot be.
  GpuLaunch(const GpuTensors& memory, const Binary& binary, const Abi& abi, const Grid& grid);

  const GpuContext& context() const { return context_; }
  const GpuTensors& memory() const { return memory_; }

  /// Asks for all the shared memory that an SM can have, at the cost of its L1 cache. Otherwise the driver divides the
  /// two.
  void prefer_shared_memory();

  /// Queues one launch and returns at once. An empty grid launches nothing.
  void enqueue(cuda::Stream stream = nullptr);

 private:
  void load(const Binary& binary);
  cuda::Status load_tile_kernel(const Binary& binary);
  void require_loadable(cuda::Status status) const;
  void check_parameters(const Abi& abi) const;
  void reserve_shared_memory();
  void choose_attributes(const Binary& binary);
  const Tensor& tensor_of(const AbiParameter& parameter) const;
  void write(const AbiParameter& parameter, char* place) const;
  uint64_t word_of(const AbiParameter& parameter) const;
  cuda::Address allocate_scratch(const Scratch& scratch) const;
  cuda::Address allocate_table(const Abi& entries) const;

  const GpuTensors& memory_;
  const GpuContext& context_;
  std::array<unsigned, 3> blocks_;
  std::array<unsigned, 3> threads_;
  int shared_bytes_;
  std::string arch_;
  std::shared_ptr<cuda::OpaqueLibrary> library_;  ///< Unlike a module, it would outlive the context.
  cuda::Function function_ = nullptr;
  std::vector<cuda::LaunchAttribute> attributes_;
  /// Each is aligned for the strictest kind. The driver reads as many low bytes of it as the kernel declares.
  std::vector<std::vector<cuda::EncodedTensorMap>> parameters_;
};

}  // namespace tilescope::profiler
