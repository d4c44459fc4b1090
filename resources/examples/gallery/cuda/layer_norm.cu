// Layer normalisation of each row, by one block: stored in bf16 and computed in f32.

#include <cuda_bf16.h>

#include "block_reduce.cuh"

using bf16 = __nv_bfloat16;

__global__ void layer_norm(const bf16* __restrict__ x, const bf16* __restrict__ weight, const bf16* __restrict__ bias,
                           bf16* __restrict__ out, int cols, float eps) {
  x += size_t{blockIdx.x} * cols;
  out += size_t{blockIdx.x} * cols;

  float sum = 0;
  for (int i = threadIdx.x; i < cols; i += blockDim.x) sum += float(x[i]);
  const float mean = block_sum(sum) / cols;

  // A second pass, since E[x * x] - mean * mean cancels when the mean is large.
  float squares = 0;
  for (int i = threadIdx.x; i < cols; i += blockDim.x) {
    const float centred = float(x[i]) - mean;
    squares += centred * centred;
  }
  const float scale = rsqrtf(block_sum(squares) / cols + eps);

  for (int i = threadIdx.x; i < cols; i += blockDim.x) {
    out[i] = (float(x[i]) - mean) * scale * float(weight[i]) + float(bias[i]);
  }
}
