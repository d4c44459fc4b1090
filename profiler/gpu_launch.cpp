#include "profiler/gpu_launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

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
    case Status::HardwareStackError:
    case Status::IllegalInstruction:
    case Status::InvalidPc:
    case Status::LaunchFailed: return "it trapped or ran an invalid instruction; --device cpu may show where";
    default: return "";
  }
}

void check_grid(const Grid& grid) {
  constexpr Grid kLargest{INT32_MAX, 65535, 65535};
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    if (grid[axis] >= 0 && grid[axis] <= kLargest[axis]) continue;
    throw InputError("limit",
                     fmt::format("axis {} of the grid is {}, but a GPU allows at most {}; use larger blocks, or "
                                 "put the long axis first",
                                 axis, grid[axis], kLargest[axis]));
  }
}

/// The driver is given no length, and trusts the ELF header's tables to lie within the image.
bool is_whole_elf(std::string_view image) {
  constexpr size_t kHeaderBytes = 64;
  if (image.size() < kHeaderBytes || !image.starts_with("\177ELF")) return false;
  const auto field = [&](size_t offset, size_t bytes) {
    uint64_t value = 0;
    std::memcpy(&value, image.data() + offset, bytes);
    return value;
  };
  const auto table_fits = [&](size_t start_at, size_t entry_size_at, size_t count_at) {
    const uint64_t start = field(start_at, 8);
    return start <= image.size() && field(entry_size_at, 2) * field(count_at, 2) <= image.size() - start;
  };
  return table_fits(32, 54, 56) && table_fits(40, 58, 60);
}

}  // namespace

KernelFault::KernelFault(std::string message)
    : Failure(ExitStatus::CheckFailed, {.code = "gpu-fault", .message = std::move(message)}) {}

GpuContext::GpuContext(DeviceInfo device) : driver_(cuda::load_driver()), device_(std::move(device)) {
  const std::string action = fmt::format("open GPU {}", device_.index);
  cuda::Device handle = 0;
  driver_.require(driver_.init(0), action);
  driver_.require(driver_.device(&handle, device_.index), action);
  driver_.require(driver_.create_context(&context_, 0, handle), action);
}

GpuContext::~GpuContext() { driver_.destroy_context(context_); }

cuda::Address GpuContext::allocate(size_t bytes) const {
  cuda::Address address = 0;
  require(driver_.allocate(&address, std::max<size_t>(bytes, 1)),
          "allocate " + describe_bytes(static_cast<double>(bytes)));
  return address;
}

void GpuContext::wait() const { require(driver_.synchronize(), "finish the launch"); }

void GpuContext::require(Status status, std::string_view action) const {
  if (const std::string_view cause = fault_cause(status); !cause.empty()) {
    throw KernelFault(fmt::format("the kernel crashed on the GPU: {}: {}", driver_.describe(status), cause));
  }
  driver_.require(status, action);
}

GpuLaunch::GpuLaunch(const GpuContext& context, const Binary& binary, const Abi& abi, const Grid& grid,
                     const TensorSet& tensors)
    : context_(context), grid_(grid), threads_(binary.threads), shared_bytes_(binary.dynamic_shared_bytes) {
  check_grid(grid);
  load(binary);
  reserve_shared_memory();
  for (const Storage& storage : tensors.storages()) storages_.push_back(context_.allocate(storage.size()));
  bind(abi, tensors);
}

void GpuLaunch::load(const Binary& binary) {
  if (!is_whole_elf(binary.cubin)) throw InputError("binary", "the binary is not a whole cubin; compile it again");
  const cuda::Driver& driver = context_.driver();
  const DeviceInfo& device = context_.device();
  cuda::Module module = nullptr;
  Status status = driver.load_module(&module, binary.cubin.data());
  if (status == Status::Success) status = driver.module_function(&function_, module, binary.entry.c_str());
  switch (status) {
    case Status::NoBinaryForGpu:
      throw MachineError("wrong-arch", fmt::format("the binary is for {}, which {} (sm_{}) cannot run; compile with "
                                                   "--arch sm_{}, or with no --arch",
                                                   binary.arch, device.name, device.sm, device.sm));
    case Status::InvalidImage:
    case Status::InvalidSource:
    case Status::UnsupportedPtxVersion:
      throw MachineError("toolchain-mismatch",
                         fmt::format("the driver refused the {} binary on {} (sm_{}): {}; usually the driver is older "
                                     "than the ptxas that built it: update the driver, or use an older CUDA toolkit",
                                     binary.arch, device.name, device.sm, driver.describe(status)));
    case Status::NotFound:
      throw InputError("binary", fmt::format("the binary has no kernel '{}'; compile it again", binary.entry));
    default: context_.require(status, "load the kernel");
  }
}

void GpuLaunch::reserve_shared_memory() {
  if (shared_bytes_ == 0) return;
  const cuda::Driver& driver = context_.driver();
  const DeviceInfo& device = context_.device();
  int fixed = 0;
  context_.require(driver.function_attribute(&fixed, cuda::FunctionAttribute::SharedSizeBytes, function_),
                   "inspect the kernel");
  if (int64_t{fixed} + shared_bytes_ > device.max_shared_bytes) {
    throw InputError("shared-memory",
                     fmt::format("the kernel needs {} bytes of shared memory, but {} gives a block {}; "
                                 "lower num_stages or the block sizes",
                                 int64_t{fixed} + shared_bytes_, device.name, device.max_shared_bytes));
  }
  context_.require(
      driver.set_function_attribute(function_, cuda::FunctionAttribute::MaxDynamicSharedSizeBytes, shared_bytes_),
      "reserve the kernel's shared memory");
}

void GpuLaunch::bind(const Abi& abi, const TensorSet& tensors) {
  for (const AbiParameter& parameter : abi) {
    if (!parameter.pointer) {
      parameters_.push_back(parameter.bits);
      continue;
    }
    const Tensor& tensor = tensors.at(parameter.tensor);
    parameters_.push_back(storages_[tensor.storage] + tensor.spec.offset * byte_size(tensor.spec.dtype));
  }
}

void GpuLaunch::upload(const TensorSet& tensors, size_t storage) const {
  const Storage& host = tensors.storages()[storage];
  const cuda::Driver& driver = context_.driver();
  if (host.size() > 0 && host.used().front().size < host.size()) {
    context_.require(driver.set_bytes(storages_[storage], 0, host.size(), nullptr), "clear a tensor");
  }
  for (const ByteRange& range : host.used()) {
    context_.require(driver.copy_to_device(storages_[storage] + range.start, host.data() + range.start, range.size),
                     "copy a tensor to the GPU");
  }
}

void GpuLaunch::download(TensorSet& tensors, size_t storage) const {
  Storage& host = tensors.storages()[storage];
  for (const ByteRange& range : host.used()) {
    context_.require(
        context_.driver().copy_to_host(host.data() + range.start, storages_[storage] + range.start, range.size),
        "copy a tensor from the GPU");
  }
}

void GpuLaunch::enqueue() {
  if (std::ranges::count(grid_, 0) > 0) return;
  std::vector<void*> addresses;
  for (uint64_t& parameter : parameters_) addresses.push_back(&parameter);
  const Status status = context_.driver().launch(function_, grid_[0], grid_[1], grid_[2], threads_, 1, 1, shared_bytes_,
                                                 nullptr, addresses.data(), nullptr);
  if (status == Status::LaunchOutOfResources || status == Status::InvalidValue) {
    throw InputError("launch", fmt::format("{} refused a launch of {} threads a block: {}; lower num_warps or maxnreg",
                                           context_.device().name, threads_, context_.driver().describe(status)));
  }
  context_.require(status, "launch the kernel");
}

}  // namespace tilescope::profiler
