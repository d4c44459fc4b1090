// Softmax of each row, by one block, in three passes over it.

#include <cuda_fp16.h>
#include <float.h>

#include "block_reduce.cuh"

__global__ void softmax(const __half* __restrict__ x, __half* __restrict__ out, int cols) {
  x += size_t{blockIdx.x} * cols;
  out += size_t{blockIdx.x} * cols;

  // Subtracting the maximum keeps exp from overflowing.
  float peak = -FLT_MAX;
  for (int i = threadIdx.x; i < cols; i += blockDim.x) peak = fmaxf(peak, x[i]);
  peak = block_max(peak);

  float mass = 0;
  for (int i = threadIdx.x; i < cols; i += blockDim.x) mass += expf(float(x[i]) - peak);
  mass = block_sum(mass);

  for (int i = threadIdx.x; i < cols; i += blockDim.x) out[i] = expf(float(x[i]) - peak) / mass;
}
