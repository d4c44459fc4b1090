// Casts each row to fp8 with a scale of its own, so that x is about out * scale.
//
// Try the targets sm_80 and sm_89: only the second converts in one instruction.

#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include "block_reduce.cuh"

constexpr float FP8_MAX = 448;  // The largest e4m3 number.

__global__ void fp8_cast(const __nv_bfloat16* __restrict__ x, __nv_fp8_e4m3* __restrict__ out,
                         float* __restrict__ scales, int cols) {
  x += size_t{blockIdx.x} * cols;
  out += size_t{blockIdx.x} * cols;

  // The floor keeps a row of zeros from dividing by zero.
  float largest = 1e-12f;
  for (int i = threadIdx.x; i < cols; i += blockDim.x) largest = fmaxf(largest, fabsf(x[i]));
  const float scale = block_max(largest) / FP8_MAX;

  for (int i = threadIdx.x; i < cols; i += blockDim.x) out[i] = __nv_fp8_e4m3(float(x[i]) / scale);
  if (threadIdx.x == 0) scales[blockIdx.x] = scale;
}
