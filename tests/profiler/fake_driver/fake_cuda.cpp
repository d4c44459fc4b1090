// A stand-in for libcuda.so.1. Device memory is host memory, and work runs as it is queued, on a simulated clock.
// It is as strict as the real one about contexts, bounds and opting in to shared memory. Numbers are cuda.h's.
// It also loads real cubins for sm_90, and knows their parameters, but their kernels do nothing, except that one
// named "twice" does what the fake of that name does, or "nearly" if ptxas's note says that it was not optimised,
// or the one that FAKE_CUDA_TWICE names. One named "tunable" has two more integers: its microseconds, and its place
// in kTunableKinds. FAKE_CUDA_GPUS, such as "A,A,B", gives several GPUs and their names.

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <utility>

#include "tests/profiler/fake_driver/fake_launch.h"

extern "C" {
tilescope::FakeLaunch fake_last_launch;
}

namespace {

constexpr int kInvalidValue = 1;
constexpr int kInvalidContext = 201;
constexpr int kContained = 226;
constexpr int kIllegalAddress = 700;
constexpr int kTensorMemoryLeak = 721;
constexpr size_t kL2Bytes = 50 << 20;
constexpr std::array kTunableKinds{"twice",   "thrice",  "idle",   "crash", "endless",
                                   "overrun", "clobber", "rarely", "once"};

struct Kernel {
  std::string name;
  std::vector<size_t> parameter_sizes;
  std::array<unsigned, 3> required_block{};
  unsigned shared_limit = 48 << 10;
  unsigned cluster_limit = 8;
  int cache_config = 0;
  bool from_library = false;
  int launches = 0;
};

using Module = std::map<std::string, Kernel>;

struct LaunchAttribute {
  int id;
  char padding[4];
  unsigned value[16];
};

struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void* stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct Allocation {
  std::unique_ptr<void, decltype(&std::free)> memory;
  size_t size;
};

struct Context {
  std::map<uint64_t, Allocation> allocations;
  std::deque<Module> modules;
  std::deque<double> events;
  double clock_us = 0;
  int launches = 0;
  bool flushed = false;
  bool crashed = false;
};

std::unique_ptr<Context> context;

bool in_mood(std::string_view mood) {
  const char* current = std::getenv("FAKE_CUDA_MOOD");
  return current != nullptr && mood == current;
}

std::vector<std::string> gpu_names() {
  const char* listed = std::getenv("FAKE_CUDA_GPUS");
  const char* usual = in_mood("pair") ? "Fake GPU,Fake GPU" : in_mood("ampere") ? "Older GPU" : "Fake GPU";
  std::istringstream text(listed != nullptr ? listed : usual);
  std::vector<std::string> names;
  for (std::string name; std::getline(text, name, ',');) names.push_back(name);
  return names;
}

int context_status() {
  if (!context) return kInvalidContext;
  if (!context->crashed) return 0;
  return in_mood("leak") ? kTensorMemoryLeak : in_mood("contained") ? kContained : kIllegalAddress;
}

/// The bytes from an address to the end of its allocation.
size_t room_at(uint64_t address) {
  auto found = context->allocations.upper_bound(address);
  if (found == context->allocations.begin()) return 0;
  --found;
  return std::max(found->first + found->second.size, address) - address;
}

int range_status(uint64_t address, size_t bytes) {
  if (context_status() != 0) return context_status();
  return bytes <= room_at(address) ? 0 : kInvalidValue;
}

void* host(uint64_t address) { return reinterpret_cast<void*>(address); }

template <class T>
T read(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

/// A record of .nv.info is a format, an attribute and two bytes, which in format 4 count the bytes that follow.
Kernel read_kernel_info(std::string_view info) {
  constexpr char kRequiredBlock = 0x10;
  constexpr char kParameter = 0x17;
  constexpr char kLargeParameter = 0x45;
  Kernel kernel{"idle"};
  for (; info.size() >= 4; info.remove_prefix(info[0] == 4 ? 4 + read<uint16_t>(&info[2]) : 4)) {
    if (info[1] == kRequiredBlock) kernel.required_block = read<std::array<unsigned, 3>>(&info[4]);
    if (info[1] != kParameter && info[1] != kLargeParameter) continue;
    const size_t ordinal = read<uint16_t>(&info[8]);
    kernel.parameter_sizes.resize(std::max(kernel.parameter_sizes.size(), ordinal + 1));
    kernel.parameter_sizes[ordinal] =
        info[1] == kParameter ? read<uint32_t>(&info[12]) >> 18 : read<uint16_t>(&info[12]);
  }
  return kernel;
}

int load(Module& module, const char* image) {
  if (in_mood("old")) return 200;
  const auto header = read<Elf64_Ehdr>(image);
  if (header.e_machine != EM_CUDA) {
    const std::string_view arch = image + 64;
    if (!arch.starts_with("sm_90")) return 209;  // Also for PTX, after whose end there is nothing to read.
    Kernel kernel;
    for (const unsigned char size : std::string_view(arch.end() + 1)) kernel.parameter_sizes.push_back(size);
    for (const char* name :
         {"idle", "twice", "slow", "nearly", "varying", "thrice", "accumulate", "clobber", "crash"}) {
      (module[name] = kernel).name = name;
    }
    return context_status();
  }
  const auto section = [&](int i) { return read<Elf64_Shdr>(image + header.e_shoff + i * sizeof(Elf64_Shdr)); };
  bool is_optimised = true;
  for (int i = 0; i < header.e_shnum; ++i) {
    const std::string name = image + section(header.e_shstrndx).sh_offset + section(i).sh_name;
    if (name == ".note.nv.tkinfo") {
      is_optimised =
          std::string_view(image + section(i).sh_offset, section(i).sh_size).find("-O 0") == std::string::npos;
    }
    if (!name.starts_with(".nv.info.")) continue;
    module[name.substr(9)] = read_kernel_info({image + section(i).sh_offset, section(i).sh_size});
    if (name == ".nv.info.tunable") module["tunable"].name = "tunable";
    if (name == ".nv.info.twice") module["twice"].name = is_optimised ? "twice" : "nearly";
  }
  if (const char* chosen = std::getenv("FAKE_CUDA_TWICE"); chosen != nullptr && module.contains("twice")) {
    module["twice"].name = chosen;
  }
  const unsigned sm = (header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xFF;
  return sm == 90 ? context_status() : 209;
}

/// What some kernels do after they have stored 2 * x.
void misbehave(const std::string& name, int count, float* x, float* out) {
  const int launch = context->launches;
  if (name == "overrun") std::copy_n(x + count, 3, out + count);
  if (name == "underrun") out[-2] = 1;
  if (name == "overread") out[count - 1] += x[count];
  if (name == "underread_max") out[0] = std::fmax(out[0], x[-1]);
  if (name == "overread_unused") out[0] = std::isnan(x[count]) ? out[0] : 2 * x[0];
  if (name == "rarely_wrong" && launch == 8) out[7] += 1;
  if (name == "rarely_unwritten" && launch == 8) out[7] = std::bit_cast<float>(UINT32_MAX);
  if (name == "rarely_overrun" && launch == 8) out[count] = 1;
  if (name == "rarely_clobber" && launch == 8) x[count - 1] = std::nextafter(x[count - 1], 0.0F);
  if (name == "every_third_wrong" && launch % 3 == 1) out[7] += 1;
}

void execute(const std::string& name, int count, float* x, float* out) {
  if (name == "endless") pause();
  context->crashed = name == "crash";
  for (int i = 0; i < count; ++i) {
    out[i] = name == "accumulate" ? out[i] + x[i] : name == "thrice" ? 3 * x[i] : 2 * x[i];
    if (name == "accumulate" && out[i] > 1.5) context->crashed = true;
    if (name == "clobber") x[i] *= 2;
  }
  if (name == "nearly" || (name == "varying" && context->launches % 2 == 0)) out[1] = std::nextafter(out[1], 0.0F);
  misbehave(name, count, x, out);
}

/// Gives its microseconds. A "rarely" kernel is wrong in the third launch after it was loaded. A "once" kernel crashes
/// in its 50th, unless the file "crashed" tells that one has.
int execute_tunable(Kernel& kernel, void** parameters) {
  const auto integer = [&](int i) { return *static_cast<int*>(parameters[i]); };
  std::string kind = kTunableKinds.at(integer(4));
  if (kind == "rarely" && ++kernel.launches == 3) kind = "thrice";
  if (kind == "once" && ++kernel.launches == 50 && !std::ifstream("crashed") && std::ofstream("crashed"))
    kind = "crash";
  if (kind != "idle") {
    execute(kind, integer(2), *static_cast<float**>(parameters[0]), *static_cast<float**>(parameters[1]));
  }
  return integer(3);
}

int check_shape(const Kernel& kernel, const LaunchConfig& config) {
  const auto volume = [](const std::array<unsigned, 3>& extents) {
    return size_t{extents[0]} * extents[1] * extents[2];
  };
  const bool block_is_free = kernel.from_library || volume(kernel.required_block) == 0;
  if (volume(config.grid) == 0 || volume(config.block) > 1024 || config.shared_bytes > kernel.shared_limit ||
      (!block_is_free && config.block != kernel.required_block)) {
    return kInvalidValue;
  }
  const auto& attributes = fake_last_launch.attributes;
  if (attributes.contains(2) && volume(config.grid) > 132) return 720;
  if (!attributes.contains(4)) return 0;
  for (size_t axis = 0; axis < 3; ++axis) {
    if (config.grid[axis] % attributes.at(4)[axis] != 0) return 912;
  }
  return volume(attributes.at(4)) > kernel.cluster_limit ? 912 : 0;
}

/// Appends a line of JSON to the file that FAKE_CUDA_LOG names. A tile kernel does not say how many of its parameters
/// are the launcher's, so FAKE_CUDA_PARAMETERS does.
void log_launch(const Kernel& kernel, const LaunchConfig& config, void** parameters) {
  const char* path = std::getenv("FAKE_CUDA_LOG");
  if (path == nullptr) return;
  const auto list = [](const std::array<unsigned, 3>& n) {
    return "[" + std::to_string(n[0]) + "," + std::to_string(n[1]) + "," + std::to_string(n[2]) + "]";
  };
  std::ofstream log(path, std::ios::app);
  log << R"({"cache_config":)" << kernel.cache_config << R"(,"grid":)" << list(config.grid) << R"(,"block":)"
      << list(config.block) << R"(,"shared_bytes":)" << config.shared_bytes << R"(,"from_library":)"
      << kernel.from_library << R"(,"stream":)" << reinterpret_cast<uintptr_t>(config.stream) << R"(,"attributes":{)";
  const char* comma = "";
  for (const auto& [id, value] : fake_last_launch.attributes) {
    log << std::exchange(comma, ",") << '"' << id << "\":" << list(value);
  }
  const char* given = kernel.from_library ? std::getenv("FAKE_CUDA_PARAMETERS") : nullptr;
  const size_t count = given != nullptr ? std::stoul(given) : kernel.parameter_sizes.size();
  log << R"(},"parameters":[)";
  for (size_t i = 0; i < count; ++i) {
    const auto* bytes = static_cast<const unsigned char*>(parameters[i]);
    const size_t size = kernel.parameter_sizes.at(i);
    log << (i > 0 ? "," : "") << R"({"room":)" << (size == 8 ? room_at(*static_cast<uint64_t*>(parameters[i])) : 0)
        << R"(,"bytes":[)";
    for (size_t at = 0; at < size; ++at) log << (at > 0 ? "," : "") << int{bytes[at]};
    log << "]}";
  }
  log << "]}\n";
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned) { return in_mood("no-device") ? 100 : 0; }
int cuDriverGetVersion(int* version) { return *version = in_mood("cuda13") || in_mood("pair") ? 13000 : 12080, 0; }
int cuGetErrorName(int, const char** name) { return *name = "CUDA_ERROR_FAKE", 0; }
int cuGetErrorString(int, const char** text) { return *text = "a fake error", 0; }
int cuDeviceGetCount(int* count) { return *count = gpu_names().size(), 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, ordinal < gpu_names().size() ? 0 : 101; }
int cuDeviceGetName(char* name, int length, int device) {
  return std::strncpy(name, gpu_names()[device].c_str(), length), 0;
}
int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = size_t{80} << 30, 0; }

int cuDeviceGetAttribute(int* value, int attribute, int) {
  if (attribute == 75 && in_mood("ampere")) return *value = 8, 0;
  if (attribute == 75 && in_mood("pascal")) return *value = 6, 0;
  const std::map<int, int> values{{13, 1980000},  {16, 132}, {36, 2619000}, {37, 5120},
                                  {38, kL2Bytes}, {75, 9},   {76, 0},       {97, 232448}};
  return values.contains(attribute) ? (*value = values.at(attribute), 0) : kInvalidValue;
}

int cuCtxCreate_v2(Context** made, unsigned, int) {
  context = std::make_unique<Context>();
  return *made = context.get(), 0;
}
int cuCtxDestroy_v2(Context*) { return context.reset(), 0; }
int cuCtxSetCurrent(Context* wanted) { return wanted == context.get() ? 0 : kInvalidContext; }
int cuCtxGetCurrent(Context** current) { return *current = context.get(), 0; }
int cuCtxGetDevice(int* device) { return *device = 0, context_status(); }
int cuCtxPushCurrent_v2(Context* wanted) { return cuCtxSetCurrent(wanted); }
int cuCtxPopCurrent_v2(Context** current) { return cuCtxGetCurrent(current); }
int cuDevicePrimaryCtxRetain(Context** primary, int) {
  return context ? cuCtxGetCurrent(primary) : cuCtxCreate_v2(primary, 0, 0);
}
int cuThreadExchangeStreamCaptureMode(int*) { return 0; }
int cuCtxSynchronize() { return context_status(); }

int cuModuleLoadData(Module** module, const char* image) {
  return load(*(*module = &context->modules.emplace_back()), image);
}

int cuModuleGetFunction(Kernel** function, Module* module, const char* name) {
  return module->contains(name) ? (*function = &module->at(name), 0) : 500;
}

int cuLibraryLoadData(Module** library, const char* image, int*, void**, unsigned, int*, void**, unsigned) {
  return cuModuleLoadData(library, image);
}
int cuModuleUnload(Module* module) { return module->clear(), 0; }
int cuLibraryUnload(Module* library) { return library->clear(), 0; }

int cuLibraryGetKernel(Kernel** kernel, Module* library, const char* name) {
  const int status = cuModuleGetFunction(kernel, library, name);
  if (status == 0) (*kernel)->from_library = true;
  return status;
}

int cuFuncGetAttribute(int* value, int attribute, Kernel*) {
  return attribute == 1 || (attribute >= 11 && attribute <= 13) ? (*value = 0, 0) : kInvalidValue;
}

int cuFuncSetAttribute(Kernel* function, int attribute, int value) {
  if (attribute == 14 && value == 1) return function->cluster_limit = 16, 0;
  return attribute == 8 && value <= 232448 ? (function->shared_limit = value, 0) : kInvalidValue;
}

int cuFuncSetCacheConfig(Kernel* function, int config) { return function->cache_config = config, 0; }

int cuFuncGetParamInfo(Kernel* function, size_t index, size_t* offset, size_t* size) {
  if (index >= function->parameter_sizes.size()) return kInvalidValue;
  return *offset = 0, *size = function->parameter_sizes[index], 0;
}

int cuTensorMapEncodeTiled(void* map, int data_type, unsigned rank, uint64_t address, const uint64_t* extents,
                           const uint64_t* strides, const uint32_t* box, const uint32_t* steps, int interleave,
                           int swizzle, int, int fill) {
  if (reinterpret_cast<uintptr_t>(map) % 64 != 0 || room_at(address) == 0 || data_type > 15 || interleave != 0 ||
      std::count(steps, steps + rank, 1) != rank) {
    return kInvalidValue;
  }
  tilescope::FakeTensorMap made{.address = address, .data_type = data_type, .swizzle = swizzle, .fill = fill};
  rank = std::min(rank, 3U);
  std::copy_n(extents, rank, made.extents.begin());
  std::copy_n(strides, rank - 1, made.strides.begin());
  std::copy_n(box, rank, made.box.begin());
  return std::memcpy(map, &made, sizeof(made)), 0;
}

int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  if (context_status() != 0) return context_status();
  if (bytes == 0) return kInvalidValue;
  if (in_mood("no-memory") && bytes > kL2Bytes) return 2;
  Allocation allocation{{std::malloc(bytes), std::free}, bytes};
  *address = reinterpret_cast<uint64_t>(allocation.memory.get());
  context->allocations.emplace(*address, std::move(allocation));
  return 0;
}

int cuMemFree_v2(uint64_t address) { return context->allocations.erase(address) == 1 ? 0 : kInvalidValue; }

int cuMemAllocAsync(uint64_t* address, size_t bytes, void*) { return cuMemAlloc_v2(address, bytes); }
int cuMemFreeAsync(uint64_t address, void*) { return cuMemFree_v2(address); }

int cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t bytes) {
  if (const int status = range_status(to, bytes)) return status;
  return std::memcpy(host(to), from, bytes), 0;
}

int cuMemcpyDtoH_v2(void* to, uint64_t from, size_t bytes) {
  if (const int status = range_status(from, bytes)) return status;
  return std::memcpy(to, host(from), bytes), 0;
}

int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, void*) {
  if (const int status = std::max(range_status(to, bytes), range_status(from, bytes))) return status;
  context->clock_us += 7;
  context->flushed = false;
  return std::memcpy(host(to), host(from), bytes), 0;
}

int cuMemsetD8Async(uint64_t to, unsigned char value, size_t count, void*) {
  if (const int status = range_status(to, count)) return status;
  return std::memset(host(to), value, count), 0;
}

/// Only ever used to flush L2, so it leaves the memory alone.
int cuMemsetD32Async(uint64_t to, unsigned, size_t count, void*) {
  if (const int status = range_status(to, count * 4)) return status;
  context->clock_us += 90;
  context->flushed = count * 4 >= kL2Bytes;
  return 0;
}

int cuEventCreate(double** event, unsigned) { return *event = &context->events.emplace_back(), context_status(); }
int cuEventDestroy_v2(double*) { return 0; }
int cuEventRecord(double* event, void*) { return *event = context->clock_us, context_status(); }

int cuEventElapsedTime(float* milliseconds, const double* start, const double* end) {
  return *milliseconds = static_cast<float>((*end - *start) / 1e3), context_status();
}

/// Takes 500 µs with a cold L2 and 100 µs with a warm one. A crash shows only at a later call.
int cuLaunchKernelEx(const LaunchConfig* config, Kernel* function, void** parameters, void**) {
  if (context_status() != 0) return context_status();
  fake_last_launch = {.grid = config->grid, .block = config->block, .from_library = function->from_library};
  for (unsigned i = 0; i < config->attribute_count; ++i) {
    const LaunchAttribute& attribute = config->attributes[i];
    fake_last_launch.attributes[attribute.id] = {attribute.value[0], attribute.value[1], attribute.value[2]};
  }
  if (const int status = check_shape(*function, *config)) return status;
  log_launch(*function, *config, parameters);
  // A tile kernel's last parameters are the driver's own.
  for (size_t i = 0; i < function->parameter_sizes.size() && !function->from_library; ++i) {
    const char* bytes = static_cast<const char*>(parameters[i]);
    fake_last_launch.parameters.emplace_back(bytes, function->parameter_sizes[i]);
    fake_last_launch.room.push_back(function->parameter_sizes[i] == 8 ? room_at(read<uint64_t>(bytes)) : 0);
  }
  if (function->name == "tunable") return context->clock_us += execute_tunable(*function, parameters), 0;
  if (function->name != "idle") {
    execute(function->name, std::min<int>(*static_cast<int*>(parameters[2]), config->grid[0] * 128),
            *static_cast<float**>(parameters[0]), *static_cast<float**>(parameters[1]));
  }
  context->clock_us += (context->flushed ? 500 : 100) * (function->name == "slow" ? 1.1 : 1);
  context->flushed = false;
  ++context->launches;
  return 0;
}

int cuLaunchKernel(Kernel* function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                   unsigned depth, unsigned shared_bytes, void* stream, void** parameters, void** extra) {
  const LaunchConfig config{{x, y, z}, {width, height, depth}, shared_bytes, stream};
  return cuLaunchKernelEx(&config, function, parameters, extra);
}
}
// NOLINTEND(readability-identifier-naming)
