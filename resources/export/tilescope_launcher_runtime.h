/* The checks and the driver's calls behind an exported launcher. Only its own .c file includes this. */

#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tilescope_launcher.h"

#define TS_HELPER static __attribute__((unused))

/* Numbers from cuda.h. */
enum {
  TS_DEVICE_MAJOR = 75,
  TS_DEVICE_MINOR = 76,
  TS_DEVICE_MOST_SHARED = 97,
  TS_FUNCTION_SHARED = 1,
  TS_FUNCTION_MOST_DYNAMIC_SHARED = 8,
  TS_FUNCTION_CLUSTER_WIDTH = 11,
  TS_FUNCTION_LARGE_CLUSTERS = 14,
  TS_LAUNCH_COOPERATIVE = 2,
  TS_LAUNCH_CLUSTER = 4,
  TS_LAUNCH_CLUSTER_POLICY = 5,
  TS_SPREAD_CLUSTERS = 1,
  TS_PROMOTE_TO_128_BYTES = 2,
  TS_LARGEST_PORTABLE_CLUSTER = 8
};

typedef struct {
  int id;
  _Alignas(8) unsigned value[16];
} ts_attribute;

typedef struct {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  tilescope_stream stream;
  const ts_attribute* attributes;
  unsigned attribute_count;
} ts_config;

/* clang-format off */
#define TS_DRIVER_FUNCTIONS(X)                                                                                        \
  X(cuGetErrorString, int, const char**)                                                                              \
  X(cuDriverGetVersion, int*)                                                                                         \
  X(cuCtxGetCurrent, void**)                                                                                          \
  X(cuCtxGetDevice, int*)                                                                                             \
  X(cuDeviceGetAttribute, int*, int, int)                                                                             \
  X(cuModuleLoadData, void**, const void*)                                                                            \
  X(cuModuleGetFunction, void**, void*, const char*)                                                                  \
  X(cuModuleUnload, void*)                                                                                            \
  X(cuLibraryLoadData, void**, const void*, int*, void**, unsigned, int*, void**, unsigned)                           \
  X(cuLibraryGetKernel, void**, void*, const char*)                                                                   \
  X(cuLibraryUnload, void*)                                                                                           \
  X(cuFuncGetAttribute, int*, int, void*)                                                                             \
  X(cuFuncSetAttribute, void*, int, int)                                                                              \
  X(cuMemAllocAsync, uint64_t*, size_t, tilescope_stream)                                                             \
  X(cuMemFreeAsync, uint64_t, tilescope_stream)                                                                       \
  X(cuTensorMapEncodeTiled, void*, int, unsigned, void*, const uint64_t*, const uint64_t*, const uint32_t*,           \
    const uint32_t*, int, int, int, int)                                                                              \
  X(cuLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, tilescope_stream,    \
    void**, void**)                                                                                                   \
  X(cuLaunchKernelEx, const ts_config*, void*, void**, void**)
/* clang-format on */

typedef struct {
  const void* cubin;
  const char* entry;
  int sm;
  bool runs_on_later_minors;
  unsigned block[3];
  unsigned cluster[3];
  bool cooperative;
  bool is_tile_kernel; /* The driver gives it its block, cluster and shared memory, if it comes from a library. */
  int shared_bytes;    /* -1 if each launch has its own. */
} ts_binary;

typedef struct {
#define TS_MEMBER(name, ...) int (*name)(__VA_ARGS__);
  TS_DRIVER_FUNCTIONS(TS_MEMBER)
#undef TS_MEMBER
  const ts_binary* binary;
  void* context;
  void* module;
  void* function;
  int most_shared_bytes;
  bool mends_tensor_maps;
} ts_kernel;

/* One call in progress. Its first failure is the one that it reports. */
typedef struct {
  const ts_kernel* kernel;
  tilescope_stream stream;
  tilescope_status status;
  unsigned blocks[3];
  unsigned shared_bytes;
  uint64_t scratch[2];
  int scratch_count;
} ts_call;

static _Thread_local char ts_message[512];

TS_HELPER __attribute__((format(printf, 3, 4))) bool ts_fail(ts_call* call, tilescope_status status, const char* format,
                                                             ...) {
  if (call->status != TILESCOPE_OK) return false;
  call->status = status;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(ts_message, sizeof ts_message, format, arguments);
  va_end(arguments);
  return false;
}

#define TS_REFUSE(call, ...) ts_fail(call, TILESCOPE_BAD_ARGUMENT, __VA_ARGS__)
#define TS_DRIVER(call, name, ...) ts_succeeded(call, #name, (call)->kernel->name(__VA_ARGS__))

TS_HELPER bool ts_succeeded(ts_call* call, const char* name, int status) {
  if (status == 0) return true;
  const char* text = NULL;
  call->kernel->cuGetErrorString(status, &text);
  return ts_fail(call, TILESCOPE_DRIVER_ERROR, "%s failed: %s (CUDA error %d)", name, text ? text : "", status);
}

/* Python's arithmetic, as far as 64 bits go. */

TS_HELPER int64_t ts_no_value(ts_call* call) {
  TS_REFUSE(call, "with these sizes, an expression of the launch overflows or divides by zero");
  return 0;
}

TS_HELPER int64_t ts_add(ts_call* call, int64_t a, int64_t b) {
  return __builtin_add_overflow(a, b, &a) ? ts_no_value(call) : a;
}

TS_HELPER int64_t ts_subtract(ts_call* call, int64_t a, int64_t b) {
  return __builtin_sub_overflow(a, b, &a) ? ts_no_value(call) : a;
}

TS_HELPER int64_t ts_multiply(ts_call* call, int64_t a, int64_t b) {
  return __builtin_mul_overflow(a, b, &a) ? ts_no_value(call) : a;
}

TS_HELPER double ts_divide(ts_call* call, double a, double b) { return b == 0 ? (double)ts_no_value(call) : a / b; }

TS_HELPER int64_t ts_floor_divide(ts_call* call, int64_t a, int64_t b) {
  if (b == 0 || (a == INT64_MIN && b == -1)) return ts_no_value(call);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

TS_HELPER int64_t ts_remainder(ts_call* call, int64_t a, int64_t b) {
  return ts_subtract(call, a, ts_multiply(call, ts_floor_divide(call, a, b), b));
}

TS_HELPER int64_t ts_cdiv(ts_call* call, int64_t a, int64_t b) {
  return ts_floor_divide(call, ts_subtract(call, ts_add(call, a, b), 1), b);
}

TS_HELPER int64_t ts_next_power_of_2(ts_call* call, int64_t n) {
  int64_t power = n > 0;
  while (power > 0 && power < n) power = ts_multiply(call, power, 2);
  return power;
}

TS_HELPER int64_t ts_truncate(ts_call* call, double x) { return fabs(x) < 0x1p63 ? (int64_t)x : ts_no_value(call); }
TS_HELPER int64_t ts_min(int64_t a, int64_t b) { return a < b ? a : b; }
TS_HELPER int64_t ts_max(int64_t a, int64_t b) { return a > b ? a : b; }
TS_HELPER bool ts_is_within(int64_t value, int64_t first, int64_t last) { return first <= value && value <= last; }

/* The checks. */

TS_HELPER const char* ts_dtype_name(tilescope_dtype dtype) {
  static const char* const names[] = {"bool", "i8",     "i16",    "i32", "i64",  "u8",  "u16", "u32",
                                      "u64",  "f8e4m3", "f8e5m2", "f16", "bf16", "f32", "f64"};
  return ts_is_within(dtype, TILESCOPE_BOOL, TILESCOPE_F64) ? names[dtype - TILESCOPE_BOOL] : "of no known dtype";
}

TS_HELPER int64_t ts_element_bytes(const tilescope_tensor* tensor) {
  static const int bytes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 1, 1, 2, 2, 4, 8};
  return bytes[tensor->dtype - TILESCOPE_BOOL];
}

TS_HELPER bool ts_is_empty(const tilescope_tensor* tensor) {
  for (int axis = 0; axis < tensor->rank; ++axis) {
    if (tensor->shape[axis] == 0) return true;
  }
  return false;
}

TS_HELPER int64_t ts_stride(const tilescope_tensor* tensor, int axis) {
  if (tensor->strides != NULL) return tensor->strides[axis];
  uint64_t stride = 1;
  while (++axis < tensor->rank) stride *= (uint64_t)tensor->shape[axis];
  return (int64_t)stride;
}

/* The bytes from its first element to the start of its lowest, or to the end of its highest. */
TS_HELPER int64_t ts_reach(ts_call* call, const tilescope_tensor* tensor, bool upwards) {
  int64_t elements = upwards;
  for (int axis = 0; axis < tensor->rank; ++axis) {
    const int64_t step = ts_multiply(call, tensor->shape[axis] - 1, ts_stride(tensor, axis));
    if ((step > 0) == upwards) elements = ts_add(call, elements, step);
  }
  return ts_multiply(call, elements, ts_element_bytes(tensor));
}

TS_HELPER bool ts_check_kind(ts_call* call, const char* name, const tilescope_tensor* tensor, tilescope_dtype dtype,
                             int rank, unsigned alignment) {
  if (tensor->dtype != dtype) {
    return TS_REFUSE(call, "%s is %s, but the kernel was compiled for %s", name, ts_dtype_name(tensor->dtype),
                     ts_dtype_name(dtype));
  }
  if (tensor->rank != rank) {
    return TS_REFUSE(call, "%s has %d axes, but the kernel was exported for %d", name, tensor->rank, rank);
  }
  for (int axis = 0; axis < rank; ++axis) {
    if (tensor->shape == NULL || tensor->shape[axis] < 0) return TS_REFUSE(call, "%s has no valid shape", name);
  }
  if (tensor->data == NULL && !ts_is_empty(tensor)) return TS_REFUSE(call, "the data of %s is NULL", name);
  return (uintptr_t)tensor->data % alignment == 0 ||
         TS_REFUSE(call, "%s must start at a multiple of %u bytes, which the kernel was compiled for", name, alignment);
}

TS_HELPER void ts_check_layout(ts_call* call, const char* name, const tilescope_tensor* tensor, const int64_t* shape,
                               const int64_t* strides, const char* written_as) {
  for (int axis = 0; axis < tensor->rank; ++axis) {
    if (tensor->shape[axis] == shape[axis]) continue;
    TS_REFUSE(call, "axis %d of %s has %" PRId64 " elements, but the shape must be [%s], which gives it %" PRId64, axis,
              name, tensor->shape[axis], written_as, shape[axis]);
  }
  for (int axis = 0; axis < tensor->rank && !ts_is_empty(tensor); ++axis) {
    if (shape[axis] == 1 || ts_stride(tensor, axis) == strides[axis]) continue;
    TS_REFUSE(call, "axis %d of %s has the stride %" PRId64 ", but must have %" PRId64, axis, name,
              ts_stride(tensor, axis), strides[axis]);
  }
}

/* Each stride must pass all that the axes of smaller strides reach. */
TS_HELPER void ts_check_distinct(ts_call* call, const char* name, const tilescope_tensor* tensor) {
  for (int axis = 0; axis < tensor->rank && !ts_is_empty(tensor); ++axis) {
    int64_t reach = 0;
    for (int other = 0; other < tensor->rank; ++other) {
      if (other == axis || ts_stride(tensor, other) > ts_stride(tensor, axis)) continue;
      reach = ts_add(call, reach, ts_multiply(call, tensor->shape[other] - 1, ts_stride(tensor, other)));
    }
    if (tensor->shape[axis] > 1 && ts_stride(tensor, axis) <= reach) {
      TS_REFUSE(call, "%s has strides with which its elements may overlap", name);
    }
  }
}

TS_HELPER void ts_check_apart(ts_call* call, const char* name, const tilescope_tensor* one, const char* other_name,
                              const tilescope_tensor* other) {
  if (ts_is_empty(one) || ts_is_empty(other)) return;
  const int64_t gap = (int64_t)((uintptr_t)other->data - (uintptr_t)one->data);
  if (ts_reach(call, one, true) > ts_add(call, gap, ts_reach(call, other, false)) &&
      ts_reach(call, one, false) < ts_add(call, gap, ts_reach(call, other, true))) {
    TS_REFUSE(call, "%s and %s overlap, but the kernel was compiled for separate tensors", name, other_name);
  }
}

TS_HELPER void ts_require(ts_call* call, bool holds, const char* subject, int64_t value, const char* demand) {
  if (!holds) TS_REFUSE(call, "%s is %" PRId64 ", but the kernel was compiled for %s", subject, value, demand);
}

/* Loading. */

TS_HELPER bool ts_find_driver(ts_call* call, ts_kernel* kernel) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == NULL) return ts_fail(call, TILESCOPE_WRONG_DEVICE, "NVIDIA's driver cannot be loaded: %s", dlerror());
  void* symbol = NULL;
#define TS_FIND(name, ...)                                                                                        \
  if ((symbol = dlsym(driver, #name)) == NULL) {                                                                  \
    return ts_fail(call, TILESCOPE_WRONG_DEVICE, "the driver has no %s; it must be for CUDA 12 or newer", #name); \
  }                                                                                                               \
  memcpy(&kernel->name, &symbol, sizeof symbol);
  TS_DRIVER_FUNCTIONS(TS_FIND)
#undef TS_FIND
  return true;
}

TS_HELPER bool ts_check_device(ts_call* call, ts_kernel* kernel) {
  const ts_binary* const binary = kernel->binary;
  if (kernel->cuCtxGetCurrent(&kernel->context) != 0 || kernel->context == NULL) {
    return ts_fail(call, TILESCOPE_WRONG_DEVICE, "no CUDA context is current; call cudaSetDevice first");
  }
  int device = 0, major = 0, minor = 0, version = 0;
  if (!TS_DRIVER(call, cuCtxGetDevice, &device) || !TS_DRIVER(call, cuDriverGetVersion, &version) ||
      !TS_DRIVER(call, cuDeviceGetAttribute, &major, TS_DEVICE_MAJOR, device) ||
      !TS_DRIVER(call, cuDeviceGetAttribute, &minor, TS_DEVICE_MINOR, device) ||
      !TS_DRIVER(call, cuDeviceGetAttribute, &kernel->most_shared_bytes, TS_DEVICE_MOST_SHARED, device)) {
    return false;
  }
  const int sm = 10 * major + minor;
  if (sm != binary->sm && !(binary->runs_on_later_minors && major == binary->sm / 10 && sm > binary->sm)) {
    return ts_fail(call, TILESCOPE_WRONG_DEVICE,
                   "the kernel was compiled for sm_%d, but this GPU is sm_%d; export it with --arch sm_%d", binary->sm,
                   sm, sm);
  }
  kernel->mends_tensor_maps = sm >= 100 && version <= 13010;
  return !binary->is_tile_kernel || version >= 13000 ||
         ts_fail(call, TILESCOPE_WRONG_DEVICE, "cuTile's kernels need a driver for CUDA 13.0 (release 580) or newer");
}

/* Also opts in to large shared memory and large clusters. */
TS_HELPER bool ts_load_function(ts_call* call, ts_kernel* kernel) {
  const ts_binary* const binary = kernel->binary;
  if (binary->is_tile_kernel) {
    return TS_DRIVER(call, cuLibraryLoadData, &kernel->module, binary->cubin, NULL, NULL, 0, NULL, NULL, 0) &&
           TS_DRIVER(call, cuLibraryGetKernel, &kernel->function, kernel->module, binary->entry);
  }
  int fixed = 0;
  if (!TS_DRIVER(call, cuModuleLoadData, &kernel->module, binary->cubin) ||
      !TS_DRIVER(call, cuModuleGetFunction, &kernel->function, kernel->module, binary->entry) ||
      !TS_DRIVER(call, cuFuncGetAttribute, &fixed, TS_FUNCTION_SHARED, kernel->function)) {
    return false;
  }
  const int most = kernel->most_shared_bytes -= fixed;
  const int shared = binary->shared_bytes < 0 || binary->shared_bytes > most ? most : binary->shared_bytes;
  if (shared > 0 && !TS_DRIVER(call, cuFuncSetAttribute, kernel->function, TS_FUNCTION_MOST_DYNAMIC_SHARED, shared)) {
    return false;
  }
  int cluster[3] = {(int)binary->cluster[0], (int)binary->cluster[1], (int)binary->cluster[2]};
  if (cluster[0] * cluster[1] * cluster[2] == 1) {
    for (int axis = 0; axis < 3; ++axis) {
      kernel->cuFuncGetAttribute(&cluster[axis], TS_FUNCTION_CLUSTER_WIDTH + axis, kernel->function);
    }
  }
  return cluster[0] * cluster[1] * cluster[2] <= TS_LARGEST_PORTABLE_CLUSTER ||
         TS_DRIVER(call, cuFuncSetAttribute, kernel->function, TS_FUNCTION_LARGE_CLUSTERS, 1);
}

TS_HELPER void ts_unload(ts_kernel* kernel) {
  if (kernel != NULL && kernel->module != NULL) {
    (kernel->binary->is_tile_kernel ? kernel->cuLibraryUnload : kernel->cuModuleUnload)(kernel->module);
  }
  free(kernel);
}

TS_HELPER tilescope_status ts_load(const ts_binary* binary, ts_kernel** loaded) {
  ts_kernel* const kernel = calloc(1, sizeof *kernel);
  ts_call call = {.kernel = kernel};
  if (kernel == NULL) {
    ts_fail(&call, TILESCOPE_DRIVER_ERROR, "the host is out of memory");
    return call.status;
  }
  kernel->binary = binary;
  if (ts_find_driver(&call, kernel) && ts_check_device(&call, kernel) && ts_load_function(&call, kernel)) {
    *loaded = kernel;
  } else {
    ts_unload(kernel);
  }
  return call.status;
}

/* Launching. */

/* Whether there is anything to launch. */
TS_HELPER bool ts_begin(ts_call* call, const int64_t* grid, int64_t shared_bytes) {
  static const int64_t largest[] = {INT32_MAX, 65535, 65535};
  const ts_kernel* const kernel = call->kernel;
  if (kernel == NULL) return TS_REFUSE(call, "the kernel is not loaded");
  void* context = NULL;
  if (kernel->cuCtxGetCurrent(&context) != 0 || context != kernel->context) {
    ts_fail(call, TILESCOPE_WRONG_DEVICE, "the context that the kernel was loaded into is not current on this thread");
  }
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t blocks = ts_multiply(call, grid[axis], kernel->binary->cluster[axis]);
    if (!ts_is_within(blocks, 0, largest[axis])) {
      TS_REFUSE(call, "axis %d of the grid has %" PRId64 " blocks, but a GPU allows 0 to %" PRId64, axis, blocks,
                largest[axis]);
    }
    call->blocks[axis] = (unsigned)blocks;
  }
  if (!ts_is_within(shared_bytes, 0, kernel->most_shared_bytes)) {
    TS_REFUSE(call, "the kernel needs %" PRId64 " bytes of shared memory, but this GPU gives it %d", shared_bytes,
              kernel->most_shared_bytes);
  }
  call->shared_bytes = (unsigned)shared_bytes;
  return call->status == TILESCOPE_OK && call->blocks[0] > 0 && call->blocks[1] > 0 && call->blocks[2] > 0;
}

TS_HELPER void ts_put(unsigned char* place, size_t bytes, uint64_t bits) { memcpy(place, &bits, bytes); }

TS_HELPER void ts_put_real(unsigned char* place, size_t bytes, double value) {
  const float narrow = (float)value;
  memcpy(place, bytes == sizeof narrow ? (const void*)&narrow : (const void*)&value, bytes);
}

/* Allocated and freed in the order of the stream, which a graph can capture. */
TS_HELPER void ts_put_scratch(ts_call* call, unsigned char* place, int64_t bytes, uint64_t alignment) {
  for (int axis = 0; axis < 3; ++axis) bytes = ts_multiply(call, bytes, call->blocks[axis]);
  if (bytes == 0 || call->status != TILESCOPE_OK) return;
  if (call->scratch_count == sizeof call->scratch / sizeof *call->scratch) {
    TS_REFUSE(call, "the kernel has more scratch parameters than a launcher provides");
    return;
  }
  uint64_t start = 0;
  if (!TS_DRIVER(call, cuMemAllocAsync, &start, (size_t)bytes + alignment - 1, call->stream)) return;
  call->scratch[call->scratch_count++] = start;
  ts_put(place, sizeof start, (start + alignment - 1) / alignment * alignment);
}

TS_HELPER void ts_put_tensor_map(ts_call* call, unsigned char* place, const char* name, const tilescope_tensor* tensor,
                                 const int64_t* strides, int data_type, const int64_t* box, int swizzle_bytes,
                                 bool fill_with_nan) {
  if (ts_is_empty(tensor)) TS_REFUSE(call, "%s is empty, but a tensor descriptor needs an element", name);
  if (call->status != TILESCOPE_OK) return;
  /* The driver lists the axes innermost first, and leaves out the innermost stride. */
  uint64_t extents[5] = {0}, steps[5] = {0};
  uint32_t moved[5] = {0};
  const uint32_t every_element[5] = {1, 1, 1, 1, 1};
  for (int i = 0; i < tensor->rank; ++i) {
    const int axis = tensor->rank - 1 - i;
    extents[i] = (uint64_t)tensor->shape[axis];
    moved[i] = (uint32_t)box[axis];
    if (i > 0) steps[i - 1] = (uint64_t)ts_multiply(call, strides[axis], ts_element_bytes(tensor));
  }
  TS_DRIVER(call, cuTensorMapEncodeTiled, place, data_type, (unsigned)tensor->rank, tensor->data, extents, steps, moved,
            every_element, 0, swizzle_bytes == 128 ? 3 : swizzle_bytes / 32, TS_PROMOTE_TO_128_BYTES, fill_with_nan);
  /* Up to CUDA 13.1, the driver sets bit 21 of the second word, which makes Blackwell fault on a small tensor. */
  if (call->kernel->mends_tensor_maps && ts_reach(call, tensor, true) < 128 * 1024) place[10] &= 0xDF;
}

TS_HELPER tilescope_status ts_finish(ts_call* call, void** parameters) {
  const ts_binary* const binary = call->kernel->binary;
  const unsigned *const grid = call->blocks, *const block = binary->block, *const cluster = binary->cluster;
  ts_attribute attributes[3];
  unsigned count = 0;
  if (binary->cooperative) attributes[count++] = (ts_attribute){TS_LAUNCH_COOPERATIVE, {1}};
  if (cluster[0] * cluster[1] * cluster[2] > 1) {
    attributes[count++] = (ts_attribute){TS_LAUNCH_CLUSTER, {cluster[0], cluster[1], cluster[2]}};
    attributes[count++] = (ts_attribute){TS_LAUNCH_CLUSTER_POLICY, {TS_SPREAD_CLUSTERS}};
  }
  if (call->status == TILESCOPE_OK && count == 0) {
    TS_DRIVER(call, cuLaunchKernel, call->kernel->function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
              call->shared_bytes, call->stream, parameters, NULL);
  } else if (call->status == TILESCOPE_OK) {
    const ts_config config = {{grid[0], grid[1], grid[2]},
                              {block[0], block[1], block[2]},
                              call->shared_bytes,
                              call->stream,
                              attributes,
                              count};
    TS_DRIVER(call, cuLaunchKernelEx, &config, call->kernel->function, parameters, NULL);
  }
  for (int i = 0; i < call->scratch_count; ++i) TS_DRIVER(call, cuMemFreeAsync, call->scratch[i], call->stream);
  return call->status;
}
