// A stand-in for libcuda.so.1. Device memory is host memory, and work runs as it is queued, on a simulated clock.
// It is as strict as the real one about contexts, bounds and opting in to shared memory. Numbers are cuda.h's.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <string>

namespace {

constexpr int kInvalidValue = 1;
constexpr int kInvalidContext = 201;
constexpr int kIllegalAddress = 700;
constexpr size_t kL2Bytes = 50 << 20;

struct Kernel {
  std::string name;
  unsigned shared_limit = 48 << 10;
};

struct Allocation {
  std::unique_ptr<void, decltype(&std::free)> memory;
  size_t size;
};

struct Context {
  std::map<uint64_t, Allocation> allocations;
  std::deque<Kernel> kernels;
  std::deque<double> events;
  double clock_us = 0;
  bool flushed = false;
  bool crashed = false;
};

std::unique_ptr<Context> context;

bool in_mood(std::string_view mood) {
  const char* current = std::getenv("FAKE_CUDA_MOOD");
  return current != nullptr && mood == current;
}

int context_status() {
  if (!context) return kInvalidContext;
  return context->crashed ? kIllegalAddress : 0;
}

int range_status(uint64_t address, size_t bytes) {
  if (context_status() != 0) return context_status();
  auto found = context->allocations.upper_bound(address);
  if (found == context->allocations.begin()) return kInvalidValue;
  --found;
  return address + bytes <= found->first + found->second.size ? 0 : kInvalidValue;
}

void* host(uint64_t address) { return reinterpret_cast<void*>(address); }

void execute(const std::string& name, int count, float* x, float* out) {
  context->crashed = name == "crash";
  for (int i = 0; i < count; ++i) {
    out[i] = name == "accumulate" ? out[i] + x[i] : 2 * x[i];
    if (name == "accumulate" && out[i] > 1.5) context->crashed = true;
    if (name == "clobber") x[i] *= 2;
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned) { return in_mood("no-device") ? 100 : 0; }
int cuDriverGetVersion(int* version) { return *version = 12080, 0; }
int cuGetErrorName(int, const char** name) { return *name = "CUDA_ERROR_FAKE", 0; }
int cuGetErrorString(int, const char** text) { return *text = "a fake error", 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, ordinal == 0 ? 0 : 101; }
int cuDeviceGetName(char* name, int length, int) { return std::strncpy(name, "Fake GPU", length), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = size_t{80} << 30, 0; }

int cuDeviceGetAttribute(int* value, int attribute, int) {
  const std::map<int, int> values{{16, 132}, {38, kL2Bytes}, {75, 9}, {76, 0}, {97, 232448}};
  return values.contains(attribute) ? (*value = values.at(attribute), 0) : kInvalidValue;
}

int cuCtxCreate_v2(Context** made, unsigned, int) {
  context = std::make_unique<Context>();
  return *made = context.get(), 0;
}
int cuCtxDestroy_v2(Context*) { return context.reset(), 0; }
int cuCtxSynchronize() { return context_status(); }

int cuModuleLoadData(void** module, const char* image) {
  if (in_mood("old")) return 200;
  *module = context.get();
  return std::string_view(image + 64).starts_with("sm_90") ? context_status() : 209;
}

int cuModuleGetFunction(Kernel** function, void*, const char* name) {
  const std::string wanted = name;
  if (wanted != "twice" && wanted != "accumulate" && wanted != "clobber" && wanted != "crash") return 500;
  return *function = &context->kernels.emplace_back(Kernel{wanted}), 0;
}

int cuFuncGetAttribute(int* value, int attribute, Kernel*) { return *value = 0, attribute == 1 ? 0 : kInvalidValue; }

int cuFuncSetAttribute(Kernel* function, int attribute, int value) {
  return attribute == 8 && value <= 232448 ? (function->shared_limit = value, 0) : kInvalidValue;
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
int cuEventRecord(double* event, void*) { return *event = context->clock_us, context_status(); }

int cuEventElapsedTime(float* milliseconds, const double* start, const double* end) {
  return *milliseconds = static_cast<float>((*end - *start) / 1e3), context_status();
}

/// Takes 500 µs with a cold L2 and 100 µs with a warm one. A crash shows only at a later call.
int cuLaunchKernel(Kernel* function, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned, unsigned,
                   unsigned shared_bytes, void*, void** parameters, void**) {
  if (context_status() != 0) return context_status();
  if (x * y * z == 0 || threads > 1024 || shared_bytes > function->shared_limit) return kInvalidValue;
  execute(function->name, std::min<int>(*static_cast<int*>(parameters[2]), x * 128),
          *static_cast<float**>(parameters[0]), *static_cast<float**>(parameters[1]));
  context->clock_us += context->flushed ? 500 : 100;
  context->flushed = false;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
