#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/binary.h"
#include "core/tensor.h"
#include "profiler/devices.h"
#include "profiler/driver.h"

namespace tilescope::profiler {

/// The kernel crashed on the GPU, with code `gpu-fault`. The driver is then unusable until the process ends.
class KernelFault : public Failure {
 public:
  explicit KernelFault(std::string message);
};

/// A context of our own on one GPU, current on the thread that made it. Its end frees all that was made in it.
class GpuContext {
 public:
  explicit GpuContext(DeviceInfo device);
  GpuContext(const GpuContext&) = delete;
  GpuContext& operator=(const GpuContext&) = delete;
  ~GpuContext();

  const cuda::Driver& driver() const { return driver_; }
  const DeviceInfo& device() const { return device_; }

  cuda::Address allocate(size_t bytes) const;
  /// Blocks until all queued work is done, which for an endless kernel is never.
  void wait() const;
  /// Throws KernelFault for a kernel's crash, which any later call may report, and MachineError for the rest.
  void require(cuda::Status status, std::string_view action) const;

 private:
  cuda::Driver driver_;
  DeviceInfo device_;
  cuda::Context context_ = nullptr;
};

using Grid = std::array<int64_t, 3>;

/// A loaded kernel, with GPU memory for each storage of its tensors and its parameters bound.
class GpuLaunch {
 public:
  /// Throws MachineError for a binary that this GPU or driver cannot load, and InputError for a launch that cannot be.
  GpuLaunch(const GpuContext& context, const Binary& binary, const Abi& abi, const Grid& grid,
            const TensorSet& tensors);

  const GpuContext& context() const { return context_; }
  cuda::Address address_of(size_t storage) const { return storages_[storage]; }

  void upload(const TensorSet& tensors, size_t storage) const;
  void download(TensorSet& tensors, size_t storage) const;
  /// Queues one launch and returns at once. An empty grid launches nothing.
  void enqueue();

 private:
  void load(const Binary& binary);
  void reserve_shared_memory();
  void bind(const Abi& abi, const TensorSet& tensors);

  const GpuContext& context_;
  Grid grid_;
  int threads_;
  int shared_bytes_;
  cuda::Function function_ = nullptr;
  std::vector<cuda::Address> storages_;
  std::vector<uint64_t> parameters_;  ///< The driver reads as many low bytes of each as the kernel declares.
};

}  // namespace tilescope::profiler
