/* The types that all of Tilescope's exported launchers share. Their layouts and numbers never change. */
#ifndef TILESCOPE_LAUNCHER_H
#define TILESCOPE_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A cudaStream_t or a CUstream. NULL is the legacy default stream. */
typedef struct CUstream_st* tilescope_stream;

typedef enum tilescope_status {
  TILESCOPE_OK = 0,
  TILESCOPE_BAD_ARGUMENT = 1, /* Not what the kernel was compiled for. Nothing was launched. */
  TILESCOPE_WRONG_DEVICE = 2, /* No driver, no current context, another context, or another kind of GPU. */
  TILESCOPE_DRIVER_ERROR = 3
} tilescope_status;

typedef enum tilescope_dtype {
  TILESCOPE_BOOL = 1,
  TILESCOPE_I8 = 2,
  TILESCOPE_I16 = 3,
  TILESCOPE_I32 = 4,
  TILESCOPE_I64 = 5,
  TILESCOPE_U8 = 6,
  TILESCOPE_U16 = 7,
  TILESCOPE_U32 = 8,
  TILESCOPE_U64 = 9,
  TILESCOPE_F8E4M3 = 10,
  TILESCOPE_F8E5M2 = 11,
  TILESCOPE_F16 = 12,
  TILESCOPE_BF16 = 13,
  TILESCOPE_F32 = 14,
  TILESCOPE_F64 = 15
} tilescope_dtype;

/* `shape` and `strides` are in host memory, and are read only during the call. */
typedef struct tilescope_tensor {
  void* data; /* Its first element, in GPU memory. */
  tilescope_dtype dtype;
  int rank;
  const int64_t* shape;
  const int64_t* strides; /* In elements. NULL means row-major. */
} tilescope_tensor;

#endif
