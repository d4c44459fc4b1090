#include <cuda_fp16.h>

#include "block_sum.cuh"

// One block normalises one row.
template <typename T, int THREADS>
__global__ void __launch_bounds__(THREADS)
    rms_norm(const T* __restrict__ x, const T* __restrict__ weight, T* __restrict__ out, int cols, float eps) {
  const size_t row = size_t{blockIdx.x} * cols;
  float squares = 0;
  for (int i = threadIdx.x; i < cols; i += THREADS) {
    const float value = x[row + i];
    squares += value * value;
  }
  const float scale = rsqrtf(block_sum<THREADS>(squares) / cols + eps);
  for (int i = threadIdx.x; i < cols; i += THREADS) {
    out[row + i] = T(float(x[row + i]) * scale * float(weight[i]));
  }
}
