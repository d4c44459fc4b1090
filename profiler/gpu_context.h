#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/tensor.h"
#include "profiler/devices.h"
#include "profiler/driver.h"
#include "profiler/guard_zones.h"

namespace tilescope::profiler {

/// The kernel crashed on the GPU, with code `gpu-fault`. The driver may then be unusable until the process ends.
class KernelFault : public Failure {
 public:
  explicit KernelFault(std::string message);
};

/// A context of our own on one GPU, current on the thread that made it. Its end frees all that was made in it.
class GpuContext {
 public:
  /// Frees, at its end, what was made in the context during its life. Scopes nest.
  class Scope {
   public:
    explicit Scope(const GpuContext& context) : context_(context), first_(context.releases_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const GpuContext& context_;
    size_t first_;
  };

  explicit GpuContext(DeviceInfo device);
  GpuContext(const GpuContext&) = delete;
  GpuContext& operator=(const GpuContext&) = delete;
  ~GpuContext();

  const cuda::Driver& driver() const { return driver_; }
  const DeviceInfo& device() const { return device_; }
  /// 13000 for CUDA 13.0.
  int driver_version() const;

  std::optional<int> attribute(cuda::DeviceAttribute which) const;
  cuda::Context handle() const { return context_; }
  /// For after another context has come and gone.
  void make_current() const;

  cuda::Address allocate(size_t bytes) const;
  cuda::Event create_event() const;
  /// `image` is a cubin, or PTX that ends with a zero byte.
  cuda::Status load_module(cuda::Module* module, const void* image) const;
  /// For whatever else a Scope should free.
  void at_release(std::function<void()> release) const { releases_.push_back(std::move(release)); }

  /// Blocks until all queued work is done, which for an endless kernel is never.
  void wait() const;
  /// Throws KernelFault for a kernel's crash, which any later call may report, and MachineError for the rest.
  void require(cuda::Status status, std::string_view action) const;

 private:
  cuda::Driver driver_;
  DeviceInfo device_;
  cuda::Device handle_ = 0;
  cuda::Context context_ = nullptr;
  mutable std::vector<std::function<void()>> releases_;
};

/// GPU memory for each storage of a set of tensors. Several launches may share it, and so see the same addresses.
class GpuTensors {
 public:
  /// Without guard zones each allocation ends with its storage, as a tool that knows the allocations needs.
  enum class Guards : uint8_t { With, Without };

  GpuTensors(const GpuContext& context, const TensorSet& tensors, Guards guards = Guards::With);

  /// What the GPU must have free for these tensors and their guard zones.
  static double bytes_needed(const TensorSet& tensors);

  const GpuContext& context() const { return context_; }
  const std::vector<Tensor>& tensors() const { return tensors_; }
  cuda::Address address_of(size_t storage) const { return storages_[storage]; }
  /// Of the tensor's first element.
  cuda::Address address_of(const Tensor& tensor) const;

  // `tensors` is any copy of the set that this was made for.

  /// Fills the guard zones too.
  void upload(const TensorSet& tensors) const;
  void upload(const TensorSet& tensors, size_t storage, const GuardFill& fill = {}) const;
  /// The gaps between elements come back as zeros, whatever they hold.
  void download(TensorSet& tensors) const;
  void download(TensorSet& tensors, size_t storage) const;
  uint64_t read_element(const Tensor& tensor, int64_t index) const;
  void set_bytes(size_t storage, unsigned char value) const;

  bool has_gaps(size_t storage) const { return !zones_.empty() && zones_[storage].has_gaps(); }
  /// A storage with gaps gets its elements from `tensors` as well.
  void fill_guards(const TensorSet& tensors, size_t storage, const GuardFill& fill) const;
  /// Where the guard zones no longer hold `fill`.
  std::vector<StrayWrite> find_stray_writes(const GuardFill& fill) const;

 private:
  void copy_in(cuda::Address to, const void* from, size_t bytes) const;
  void copy_out(void* to, cuda::Address from, size_t bytes) const;

  const GpuContext& context_;
  std::vector<Tensor> tensors_;
  std::vector<cuda::Address> storages_;
  std::vector<size_t> sizes_;
  std::vector<GuardZones> zones_;  ///< For each storage, or none.
};

}  // namespace tilescope::profiler
