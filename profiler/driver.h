#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

/// The part of the CUDA driver API that Tilescope uses, declared here so that building needs no CUDA headers.
namespace tilescope::profiler::cuda {

using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Library = struct OpaqueLibrary*;
/// A launch takes a library's kernel in place of a function.
using Function = struct OpaqueFunction*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Graph = struct OpaqueGraph*;
using GraphExec = struct OpaqueGraphExec*;
using Device = int;
using Address = uint64_t;

enum class Status : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  StubLibrary = 34,
  DeviceUnavailable = 46,
  NoDevice = 100,
  InvalidImage = 200,
  NoBinaryForGpu = 209,
  UnsupportedPtxVersion = 222,
  InvalidSource = 300,
  NotFound = 500,
  IllegalAddress = 700,
  LaunchOutOfResources = 701,
  LaunchTimeout = 702,
  Assert = 710,
  HardwareStackError = 714,
  IllegalInstruction = 715,
  MisalignedAddress = 716,
  InvalidAddressSpace = 717,
  InvalidPc = 718,
  LaunchFailed = 719,
  CooperativeLaunchTooLarge = 720,
  TensorMemoryLeak = 721,
  SystemDriverMismatch = 803,
  InvalidClusterSize = 912,
};

enum class DeviceAttribute : int {
  ClockRate = 13,
  MultiprocessorCount = 16,
  MemoryClockRate = 36,
  MemoryBusWidth = 37,
  L2CacheSize = 38,
  ComputeCapabilityMajor = 75,
  ComputeCapabilityMinor = 76,
  MaxSharedMemoryPerBlockOptin = 97,
};

enum class FunctionAttribute : int {
  MaxThreadsPerBlock = 0,
  SharedSizeBytes = 1,
  MaxDynamicSharedSizeBytes = 8,
  RequiredClusterWidth = 11,
  RequiredClusterHeight = 12,
  RequiredClusterDepth = 13,
  NonPortableClusterSizeAllowed = 14,
};

struct LaunchAttribute {
  enum class Id : int { Cooperative = 2, ClusterDimension = 4, ClusterSchedulingPolicy = 5 };
  Id id;
  alignas(8) std::array<unsigned, 16> value;
};

struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  Stream stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

/// A CUtensorMap. CUDA 12 aligns it to 64 bytes, and CUDA 13 to 128.
struct alignas(128) EncodedTensorMap {
  std::array<uint64_t, 16> words;
};

static_assert(sizeof(LaunchAttribute) == 72 && sizeof(LaunchConfig) == 56 && sizeof(EncodedTensorMap) == 128);

// X(member, exported symbol, parameters...). Where a _v2 exists, the plain symbol is an older, different function.
// clang-format off
#define TILESCOPE_CUDA_FUNCTIONS(X)                                                                                    \
  X(init, cuInit, unsigned flags)                                                                                      \
  X(driver_version, cuDriverGetVersion, int* version)                                                                  \
  X(error_name, cuGetErrorName, Status, const char** name)                                                             \
  X(error_text, cuGetErrorString, Status, const char** text)                                                           \
  X(device_count, cuDeviceGetCount, int* count)                                                                        \
  X(device, cuDeviceGet, Device*, int ordinal)                                                                         \
  X(device_name, cuDeviceGetName, char* name, int length, Device)                                                      \
  X(device_memory, cuDeviceTotalMem_v2, size_t* bytes, Device)                                                         \
  X(device_attribute, cuDeviceGetAttribute, int* value, DeviceAttribute, Device)                                       \
  X(create_context, cuCtxCreate_v2, Context*, unsigned flags, Device)                                                  \
  X(destroy_context, cuCtxDestroy_v2, Context)                                                                         \
  X(set_context, cuCtxSetCurrent, Context)                                                                             \
  X(unload_module, cuModuleUnload, Module)                                                                             \
  X(free, cuMemFree_v2, Address)                                                                                       \
  X(destroy_event, cuEventDestroy_v2, Event)                                                                           \
  X(synchronize, cuCtxSynchronize, void)                                                                               \
  X(load_module, cuModuleLoadData, Module*, const void* image)                                                         \
  X(module_function, cuModuleGetFunction, Function*, Module, const char* name)                                         \
  X(function_attribute, cuFuncGetAttribute, int* value, FunctionAttribute, Function)                                   \
  X(set_function_attribute, cuFuncSetAttribute, Function, FunctionAttribute, int value)                                \
  X(set_cache_config, cuFuncSetCacheConfig, Function, int config)                                                      \
  X(allocate, cuMemAlloc_v2, Address*, size_t bytes)                                                                   \
  X(copy_to_device, cuMemcpyHtoD_v2, Address to, const void* from, size_t bytes)                                       \
  X(copy_to_host, cuMemcpyDtoH_v2, void* to, Address from, size_t bytes)                                               \
  X(copy_on_device, cuMemcpyDtoDAsync_v2, Address to, Address from, size_t bytes, Stream)                              \
  X(set_bytes, cuMemsetD8Async, Address to, unsigned char value, size_t count, Stream)                                 \
  X(set_words, cuMemsetD32Async, Address to, unsigned value, size_t count, Stream)                                     \
  X(create_event, cuEventCreate, Event*, unsigned flags)                                                               \
  X(record_event, cuEventRecord, Event, Stream)                                                                        \
  X(elapsed_ms, cuEventElapsedTime, float* milliseconds, Event start, Event end)                                       \
  X(launch, cuLaunchKernel, Function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,             \
    unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream, void** parameters, void** extra)

// Null in a driver from before CUDA 11.4, 11.8, 12.0 and 12.4.
#define TILESCOPE_NEWER_CUDA_FUNCTIONS(X)                                                                              \
  X(create_stream, cuStreamCreate, Stream*, unsigned flags)                                                            \
  X(destroy_stream, cuStreamDestroy_v2, Stream)                                                                        \
  X(begin_capture, cuStreamBeginCapture_v2, Stream, int mode)                                                          \
  X(end_capture, cuStreamEndCapture, Stream, Graph*)                                                                   \
  X(instantiate_graph, cuGraphInstantiateWithFlags, GraphExec*, Graph, uint64_t flags)                                 \
  X(launch_graph, cuGraphLaunch, GraphExec, Stream)                                                                    \
  X(destroy_graph, cuGraphDestroy, Graph)                                                                              \
  X(destroy_graph_exec, cuGraphExecDestroy, GraphExec)                                                                 \
  X(launch_with_attributes, cuLaunchKernelEx, const LaunchConfig*, Function, void** parameters, void** extra)          \
  X(load_library, cuLibraryLoadData, Library*, const void* image, int* jit_options, void** jit_values,                 \
    unsigned jit_count, int* options, void** values, unsigned count)                                                   \
  X(library_kernel, cuLibraryGetKernel, Function*, Library, const char* name)                                          \
  X(unload_library, cuLibraryUnload, Library)                                                                          \
  X(encode_tensor_map, cuTensorMapEncodeTiled, EncodedTensorMap*, int data_type, uint32_t rank, Address base,          \
    const uint64_t* extents, const uint64_t* strides, const uint32_t* box, const uint32_t* steps, int interleave,      \
    int swizzle, int l2_promotion, int fill)                                                                           \
  X(parameter_info, cuFuncGetParamInfo, Function, size_t index, size_t* offset, size_t* size)
// clang-format on

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TILESCOPE_MEMBER(member, symbol, ...) Status (*member)(__VA_ARGS__) = nullptr;
  TILESCOPE_CUDA_FUNCTIONS(TILESCOPE_MEMBER)
  TILESCOPE_NEWER_CUDA_FUNCTIONS(TILESCOPE_MEMBER)
#undef TILESCOPE_MEMBER

  /// "out of memory (CUDA_ERROR_OUT_OF_MEMORY)".
  std::string describe(Status status) const;
  /// Throws MachineError unless `status` is success. `action` completes "the CUDA driver could not ...".
  void require(Status status, std::string_view action) const;
};

/// Loads the driver's library, which stays loaded. Throws MachineError if it is missing or too old.
Driver load_driver();

}  // namespace tilescope::profiler::cuda
