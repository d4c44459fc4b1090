#pragma once

// The sum of `value` over the block, in every thread.
template <int THREADS>
__device__ float block_sum(float value) {
  static_assert(THREADS % 32 == 0, "a block is a whole number of warps");
  __shared__ float warp_sums[THREADS / 32];
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = value;
  __syncthreads();
  float total = 0;
  for (float part : warp_sums) total += part;
  return total;
}
