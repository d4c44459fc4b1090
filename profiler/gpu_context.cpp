#include "profiler/gpu_context.h"

#include <fmt/core.h>

#include <algorithm>

namespace tilescope::profiler {
namespace {

using cuda::Status;

/// What a status says about the kernel, or "" if it is not the kernel's doing.
std::string_view fault_cause(Status status) {
  switch (status) {
    case Status::IllegalAddress:
    case Status::InvalidAddressSpace:
      return "a load or store went outside its tensor; check the masks, the strides and the grid";
    case Status::MisalignedAddress:
      return "an access was less aligned than the code assumes; check the multiple_of and max_contiguous hints";
    case Status::LaunchTimeout: return "it ran longer than the display's watchdog allows; make the launch smaller";
    case Status::Assert: return "an assertion in it failed";
    case Status::TensorMemoryLeak: return "it ended with tensor memory allocated; free that with tcgen05.dealloc";
    case Status::HardwareStackError:
    case Status::IllegalInstruction:
    case Status::InvalidPc:
    case Status::LaunchFailed: return "it trapped or ran an invalid instruction; --device cpu may show where";
    default: return "";
  }
}

}  // namespace

KernelFault::KernelFault(std::string message)
    : Failure(ExitStatus::CheckFailed, {.code = "gpu-fault", .message = std::move(message)}) {}

GpuContext::GpuContext(DeviceInfo device) : driver_(cuda::load_driver()), device_(std::move(device)) {
  const std::string action = fmt::format("open GPU {}", device_.index);
  driver_.require(driver_.init(0), action);
  driver_.require(driver_.device(&handle_, device_.index), action);
  driver_.require(driver_.create_context(&context_, 0, handle_), action);
}

GpuContext::~GpuContext() { driver_.destroy_context(context_); }

GpuContext::Scope::~Scope() {
  for (auto& releases = context_.releases_; releases.size() > first_; releases.pop_back()) releases.back()();
}

void GpuContext::make_current() const { require(driver_.set_context(context_), "return to the GPU"); }

std::optional<int> GpuContext::attribute(cuda::DeviceAttribute which) const {
  int value = 0;
  const bool is_known = driver_.device_attribute(&value, which, handle_) == Status::Success && value > 0;
  return is_known ? std::optional(value) : std::nullopt;
}

int GpuContext::driver_version() const {
  int version = 0;
  require(driver_.driver_version(&version), "tell its version");
  return version;
}

cuda::Address GpuContext::allocate(size_t bytes) const {
  cuda::Address address = 0;
  require(driver_.allocate(&address, std::max<size_t>(bytes, 1)),
          "allocate " + describe_bytes(static_cast<double>(bytes)));
  at_release([this, address] { driver_.free(address); });
  return address;
}

cuda::Event GpuContext::create_event() const {
  cuda::Event event = nullptr;
  require(driver_.create_event(&event, 0), "create an event");
  at_release([this, event] { driver_.destroy_event(event); });
  return event;
}

Status GpuContext::load_module(cuda::Module* module, const void* image) const {
  const Status status = driver_.load_module(module, image);
  if (status == Status::Success) at_release([this, loaded = *module] { driver_.unload_module(loaded); });
  return status;
}

void GpuContext::wait() const { require(driver_.synchronize(), "finish the launch"); }

void GpuContext::require(Status status, std::string_view action) const {
  if (const std::string_view cause = fault_cause(status); !cause.empty()) {
    throw KernelFault(fmt::format("the kernel crashed on the GPU: {}: {}", driver_.describe(status), cause));
  }
  driver_.require(status, action);
}

GpuTensors::GpuTensors(const GpuContext& context, const TensorSet& tensors, Guards guards)
    : context_(context), tensors_(tensors.tensors()) {
  for (const Storage& storage : tensors.storages()) {
    const size_t guard = guards == Guards::With ? guard_bytes(storage.size()) : 0;
    if (guards == Guards::With) zones_.emplace_back(tensors, storages_.size());
    storages_.push_back(context.allocate(storage.size() + 2 * guard) + guard);
    sizes_.push_back(storage.size());
  }
}

double GpuTensors::bytes_needed(const TensorSet& tensors) {
  double bytes = 0;
  for (const Storage& storage : tensors.storages()) {
    bytes += static_cast<double>(storage.size() + 2 * guard_bytes(storage.size()));
  }
  return bytes;
}

cuda::Address GpuTensors::address_of(const Tensor& tensor) const {
  return storages_[tensor.storage] + tensor.spec.offset * byte_size(tensor.spec.dtype);
}

void GpuTensors::copy_in(cuda::Address to, const void* from, size_t bytes) const {
  context_.require(context_.driver().copy_to_device(to, from, bytes), "copy a tensor to the GPU");
}

void GpuTensors::copy_out(void* to, cuda::Address from, size_t bytes) const {
  context_.require(context_.driver().copy_to_host(to, from, bytes), "copy a tensor from the GPU");
}

void GpuTensors::set_bytes(size_t storage, unsigned char value) const {
  if (sizes_[storage] == 0) return;
  context_.require(context_.driver().set_bytes(storages_[storage], value, sizes_[storage], nullptr), "clear a tensor");
}

void GpuTensors::upload(const TensorSet& tensors) const {
  for (size_t storage = 0; storage < storages_.size(); ++storage) upload(tensors, storage);
}

void GpuTensors::upload(const TensorSet& tensors, size_t storage, const GuardFill& fill) const {
  const Storage& host = tensors.storages()[storage];
  if (host.size() > 0 && host.used().front().size < host.size()) set_bytes(storage, 0);
  if (!has_gaps(storage)) {
    for (const ByteRange& range : host.used()) {
      copy_in(storages_[storage] + range.start, host.data() + range.start, range.size);
    }
  }
  fill_guards(tensors, storage, fill);
}

void GpuTensors::download(TensorSet& tensors) const {
  for (size_t storage = 0; storage < storages_.size(); ++storage) download(tensors, storage);
}

void GpuTensors::download(TensorSet& tensors, size_t storage) const {
  Storage& host = tensors.storages()[storage];
  for (const ByteRange& range : host.used()) {
    copy_out(host.data() + range.start, storages_[storage] + range.start, range.size);
  }
  if (has_gaps(storage)) zones_[storage].clear_gaps(host);
}

uint64_t GpuTensors::read_element(const Tensor& tensor, int64_t index) const {
  const int width = byte_size(tensor.spec.dtype);
  uint64_t bits = 0;
  copy_out(&bits, storages_[tensor.storage] + tensor.slot_of(index) * width, width);
  return bits;
}

void GpuTensors::fill_guards(const TensorSet& tensors, size_t storage, const GuardFill& fill) const {
  if (zones_.empty()) return;
  std::vector<std::byte> bytes;
  for (const GuardZones::Piece& piece : zones_[storage].pieces()) {
    zones_[storage].paint(piece, fill, tensors.storages()[storage], bytes);
    copy_in(storages_[storage] + piece.start, bytes.data(), bytes.size());
  }
}

std::vector<StrayWrite> GpuTensors::find_stray_writes(const GuardFill& fill) const {
  std::vector<StrayWrite> found;
  std::vector<std::byte> bytes;
  for (size_t storage = 0; storage < zones_.size(); ++storage) {
    for (const GuardZones::Piece& piece : zones_[storage].pieces()) {
      bytes.resize(piece.size);
      copy_out(bytes.data(), storages_[storage] + piece.start, bytes.size());
      zones_[storage].inspect(piece, fill, bytes, found);
    }
  }
  return found;
}

}  // namespace tilescope::profiler
