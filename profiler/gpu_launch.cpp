#include "profiler/gpu_launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/abi.h"
#include "profiler/tensor_map.h"

namespace tilescope::profiler {
namespace {

using cuda::FunctionAttribute;
using cuda::Status;

constexpr int kLargestPortableCluster = 8;
constexpr unsigned kSpreadClusters = 1;
constexpr int kFirstDriverForTiles = 13000;

/// Only cuTile's kernels name a block of one thread. The driver gives them their real block, cluster, shared
/// memory and hidden parameters, which it does only for a kernel from a library.
bool is_tile_kernel(const Binary& binary) { return binary.block == std::array{1, 1, 1}; }

int64_t volume(const std::array<int, 3>& extents) {
  return std::min<int64_t>(int64_t{extents[0]} * extents[1], INT32_MAX) * extents[2];
}

/// The grid counts programs, and the driver counts blocks.
std::array<unsigned, 3> blocks_of(const Grid& grid, const std::array<int, 3>& cluster) {
  constexpr Grid kLargest{INT32_MAX, 65535, 65535};
  std::array<unsigned, 3> blocks{};
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    const int64_t most = kLargest[axis] / cluster[axis];
    if (grid[axis] < 0 || grid[axis] > most) {
      throw InputError("limit",
                       fmt::format("axis {} of the grid is {}, but a GPU allows at most {}{}; use larger blocks, or "
                                   "put the long axis first",
                                   axis, grid[axis], most, cluster[axis] > 1 ? " such clusters" : ""));
    }
    blocks[axis] = grid[axis] * cluster[axis];
  }
  return blocks;
}

std::array<unsigned, 3> to_unsigned(const std::array<int, 3>& extents) {
  std::array<unsigned, 3> result{};
  std::ranges::copy(extents, result.begin());
  return result;
}

size_t size_of(const AbiParameter& parameter) {
  if (is_structure(parameter)) {
    size_t bytes = 0;
    for (const AbiParameter& field : parameter.table) bytes += size_of(field);
    return bytes;
  }
  if (parameter.tensor_map) return sizeof(cuda::EncodedTensorMap);
  return parameter.pointer || parameter.scratch ? sizeof(cuda::Address) : byte_size(parameter.dtype);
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

GpuLaunch::GpuLaunch(const GpuTensors& memory, const Binary& binary, const Abi& abi, const Grid& grid)
    : memory_(memory),
      context_(memory.context()),
      blocks_(blocks_of(grid, binary.cluster)),
      threads_(to_unsigned(binary.block.value_or(std::array{binary.threads, 1, 1}))),
      shared_bytes_(binary.dynamic_shared_bytes),
      arch_(binary.arch) {
  load(binary);
  if (!is_tile_kernel(binary)) {
    check_parameters(abi);
    reserve_shared_memory();
    choose_attributes(binary);
  }
  for (const AbiParameter& parameter : abi) {
    // The last field is written as a whole word, whatever its size.
    auto& value =
        parameters_.emplace_back((size_of(parameter) + sizeof(uint64_t)) / sizeof(cuda::EncodedTensorMap) + 1);
    write(parameter, reinterpret_cast<char*>(value.data()));
  }
}

void GpuLaunch::write(const AbiParameter& parameter, char* place) const {
  if (is_structure(parameter)) {
    for (const AbiParameter& field : parameter.table) {
      write(field, place);
      place += size_of(field);
    }
  } else if (parameter.tensor_map) {
    const Tensor& tensor = tensor_of(parameter);
    const auto map = encode_tensor_map(context_, *parameter.tensor_map, tensor, memory_.address_of(tensor));
    std::memcpy(place, &map, sizeof map);
  } else {
    const uint64_t word = word_of(parameter);
    std::memcpy(place, &word, sizeof word);
  }
}

void GpuLaunch::load(const Binary& binary) {
  if (!is_whole_elf(binary.cubin)) throw InputError("binary", "the binary is not a whole cubin; compile it again");
  const cuda::Driver& driver = context_.driver();
  Status status = Status::Success;
  if (is_tile_kernel(binary)) {
    status = load_tile_kernel(binary);
  } else {
    cuda::Module module = nullptr;
    status = context_.load_module(&module, binary.cubin.data());
    if (status == Status::Success) status = driver.module_function(&function_, module, binary.entry.c_str());
  }
  if (status == Status::NotFound) {
    throw InputError("binary", fmt::format("the binary has no kernel '{}'; compile it again", binary.entry));
  }
  require_loadable(status);
  context_.require(status, "load the kernel");
}

Status GpuLaunch::load_tile_kernel(const Binary& binary) {
  const cuda::Driver& driver = context_.driver();
  if (context_.driver_version() < kFirstDriverForTiles || driver.load_library == nullptr) {
    throw MachineError("toolchain-mismatch",
                       "cuTile's kernels need a driver for CUDA 13.0 (release 580) or newer; update the driver");
  }
  cuda::Library library = nullptr;
  const Status status = driver.load_library(&library, binary.cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  if (status != Status::Success) return status;
  library_.reset(library, driver.unload_library);
  return driver.library_kernel(&function_, library, binary.entry.c_str());
}

/// A driver that loads lazily may refuse a binary as late as its first launch.
void GpuLaunch::require_loadable(Status status) const {
  const DeviceInfo& device = context_.device();
  switch (status) {
    case Status::NoBinaryForGpu:
      throw MachineError("toolchain-mismatch",
                         fmt::format("the binary is for {}, which {} (sm_{}) cannot run; compile with --arch sm_{}, or "
                                     "with no --arch",
                                     arch_, device.name, device.sm, device.sm));
    case Status::InvalidImage:
    case Status::InvalidSource:
    case Status::UnsupportedPtxVersion:
      throw MachineError("toolchain-mismatch",
                         fmt::format("the driver refused the {} binary on {} (sm_{}): {}; usually the driver is older "
                                     "than the ptxas that built it: update the driver, or use an older CUDA toolkit",
                                     arch_, device.name, device.sm, context_.driver().describe(status)));
    default: return;
  }
}

/// The driver reads as many parameters as the kernel declares, whatever it is given.
void GpuLaunch::check_parameters(const Abi& abi) const {
  const cuda::Driver& driver = context_.driver();
  if (driver.parameter_info == nullptr) return;
  std::vector<size_t> sizes;
  Status status = Status::Success;
  for (size_t offset = 0, size = 0;
       (status = driver.parameter_info(function_, sizes.size(), &offset, &size)) == Status::Success;) {
    sizes.push_back(size);
  }
  if (status != Status::InvalidValue) return;
  const auto refuse = [](const std::string& what) {
    throw InputError("abi", what + "; compile it again, and check [args] against the kernel's parameters");
  };
  if (sizes.size() != abi.size()) {
    refuse(fmt::format("the binary's kernel takes {} parameters, but the launch passes {}", sizes.size(), abi.size()));
  }
  for (size_t i = 0; i < abi.size(); ++i) {
    // Compilers differ in how wide they make a bool, and its value is the same in any width.
    const bool is_flag = size_of(abi[i]) == 1 && abi[i].dtype == DType::Bool;
    if (sizes[i] == size_of(abi[i]) || (is_flag && sizes[i] <= sizeof(uint32_t))) continue;
    refuse(fmt::format("parameter {} of the binary's kernel has {} bytes, but the launch passes {} for '{}'", i,
                       sizes[i], size_of(abi[i]), abi[i].name));
  }
}

void GpuLaunch::reserve_shared_memory() {
  if (shared_bytes_ == 0) return;
  const cuda::Driver& driver = context_.driver();
  const DeviceInfo& device = context_.device();
  int fixed = 0;
  context_.require(driver.function_attribute(&fixed, FunctionAttribute::SharedSizeBytes, function_),
                   "inspect the kernel");
  if (int64_t{fixed} + shared_bytes_ > device.max_shared_bytes) {
    throw InputError("shared-memory",
                     fmt::format("the kernel needs {} bytes of shared memory, but {} gives a block {}; "
                                 "lower num_stages or the block sizes",
                                 int64_t{fixed} + shared_bytes_, device.name, device.max_shared_bytes));
  }
  context_.require(
      driver.set_function_attribute(function_, FunctionAttribute::MaxDynamicSharedSizeBytes, shared_bytes_),
      "reserve the kernel's shared memory");
}

void GpuLaunch::prefer_shared_memory() {
  constexpr int kPreferShared = 1;
  context_.require(context_.driver().set_cache_config(function_, kPreferShared), "prefer shared memory to L1");
}

void GpuLaunch::choose_attributes(const Binary& binary) {
  using Id = cuda::LaunchAttribute::Id;
  const cuda::Driver& driver = context_.driver();
  std::array<int, 3> cluster = binary.cluster;
  if (binary.cooperative) attributes_.push_back({Id::Cooperative, {1}});
  if (volume(cluster) > 1) {
    const std::array<unsigned, 3> extents = to_unsigned(cluster);
    attributes_.push_back({Id::ClusterDimension, {extents[0], extents[1], extents[2]}});
    attributes_.push_back({Id::ClusterSchedulingPolicy, {kSpreadClusters}});
  } else {
    // A kernel may fix its own cluster, which the driver then forms unasked. Older drivers know no such attribute.
    driver.function_attribute(&cluster[0], FunctionAttribute::RequiredClusterWidth, function_);
    driver.function_attribute(&cluster[1], FunctionAttribute::RequiredClusterHeight, function_);
    driver.function_attribute(&cluster[2], FunctionAttribute::RequiredClusterDepth, function_);
  }
  if (!attributes_.empty() && driver.launch_with_attributes == nullptr) {
    throw MachineError("no-driver",
                       "this CUDA driver is too old for clusters and cooperative launches; install a newer one");
  }
  if (volume(cluster) <= kLargestPortableCluster) return;
  context_.require(driver.set_function_attribute(function_, FunctionAttribute::NonPortableClusterSizeAllowed, 1),
                   "allow a cluster of more than 8 blocks");
}

const Tensor& GpuLaunch::tensor_of(const AbiParameter& parameter) const {
  const auto found = std::ranges::find(memory_.tensors(), parameter.tensor, &Tensor::name);
  if (found != memory_.tensors().end()) return *found;
  throw InputError("abi", fmt::format("parameter '{}' is bound to '{}', which is not a tensor of the launch; compile "
                                      "it again",
                                      parameter.name, parameter.tensor));
}

uint64_t GpuLaunch::word_of(const AbiParameter& parameter) const {
  if (parameter.scratch) return allocate_scratch(*parameter.scratch);
  if (!parameter.table.empty()) return allocate_table(parameter.table);
  return parameter.pointer && !parameter.tensor.empty() ? memory_.address_of(tensor_of(parameter)) : parameter.bits;
}

cuda::Address GpuLaunch::allocate_scratch(const Scratch& scratch) const {
  int64_t bytes = scratch.bytes_per_block;
  for (const unsigned extent : blocks_) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      throw InputError("limit", "this grid needs more scratch memory than any GPU has; make it smaller");
    }
  }
  if (bytes == 0) return 0;
  const uint64_t alignment = scratch.alignment;
  const cuda::Address start = (context_.allocate(bytes + alignment - 1) + alignment - 1) / alignment * alignment;
  context_.require(context_.driver().set_bytes(start, 0, bytes, nullptr), "clear the scratch memory");
  return start;
}

cuda::Address GpuLaunch::allocate_table(const Abi& entries) const {
  std::vector<uint64_t> words;
  for (const AbiParameter& entry : entries) words.push_back(word_of(entry));
  const size_t bytes = words.size() * sizeof(uint64_t);
  const cuda::Address start = context_.allocate(bytes);
  context_.require(context_.driver().copy_to_device(start, words.data(), bytes), "copy a list to the GPU");
  return start;
}

void GpuLaunch::enqueue(cuda::Stream stream) {
  if (std::ranges::count(blocks_, 0) > 0) return;
  const cuda::Driver& driver = context_.driver();
  std::vector<void*> addresses;
  for (std::vector<cuda::EncodedTensorMap>& value : parameters_) addresses.push_back(value.data());
  const cuda::LaunchConfig config{blocks_, threads_,           static_cast<unsigned>(shared_bytes_),
                                  stream,  attributes_.data(), static_cast<unsigned>(attributes_.size())};
  const Status status = attributes_.empty()
                            ? driver.launch(function_, blocks_[0], blocks_[1], blocks_[2], threads_[0], threads_[1],
                                            threads_[2], shared_bytes_, stream, addresses.data(), nullptr)
                            : driver.launch_with_attributes(&config, function_, addresses.data(), nullptr);
  require_loadable(status);
  const auto refuse = [&](std::string_view cure) {
    throw InputError("launch", fmt::format("{} refused a launch of {} x {} x {} blocks of {} x {} x {} threads: {}; {}",
                                           context_.device().name, blocks_[0], blocks_[1], blocks_[2], threads_[0],
                                           threads_[1], threads_[2], driver.describe(status), cure));
  };
  switch (status) {
    case Status::LaunchOutOfResources:
    case Status::InvalidValue:
      return refuse("lower num_warps or maxnreg, or give the `block` that the kernel was built for");
    case Status::InvalidClusterSize:
      return refuse("use a smaller cluster (num_ctas), and a grid that is a multiple of the cluster");
    case Status::CooperativeLaunchTooLarge:
      return refuse("the blocks of a cooperative launch must all fit on the GPU at once, so make the grid smaller");
    default: context_.require(status, "launch the kernel");
  }
}

}  // namespace tilescope::profiler
