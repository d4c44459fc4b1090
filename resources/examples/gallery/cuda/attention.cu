// Causal attention that never stores the matrix of scores. Tensors are [heads, length, D].
//
// Each thread keeps one query in registers and walks over the keys, with a running maximum and sum for the softmax.
// Try maxnreg = 64 in the launch's options, and watch those registers spill.

#include <cuda_fp16.h>
#include <float.h>

template <int D, int BN>
__global__ void attention(const __half* __restrict__ q, const __half* __restrict__ k, const __half* __restrict__ v,
                          __half* __restrict__ out, int length, float scale) {
  __shared__ float keys[BN][D], values[BN][D];
  const size_t head = size_t{blockIdx.y} * length * D;
  const int top = blockIdx.x * blockDim.x, row = top + threadIdx.x;

  float query[D], total[D] = {};
#pragma unroll
  for (int d = 0; d < D; ++d) query[d] = row < length ? float(q[head + row * D + d]) * scale : 0;

  float peak = -FLT_MAX, mass = 0;
  // No query sees a later key, so the walk ends at this block's last row.
  const int end = min(top + int(blockDim.x), length);
  for (int start = 0; start < end; start += BN) {
    const int count = min(BN, end - start);
    for (int i = threadIdx.x; i < count * D; i += blockDim.x) {
      keys[i / D][i % D] = k[head + start * D + i];
      values[i / D][i % D] = v[head + start * D + i];
    }
    __syncthreads();
    for (int j = 0; j < count && start + j <= row; ++j) {
      float score = 0;
#pragma unroll
      for (int d = 0; d < D; ++d) score += query[d] * keys[j][d];

      // What was summed under the old maximum fades to fit the new one.
      const float new_peak = fmaxf(peak, score);
      const float fade = expf(peak - new_peak), weight = expf(score - new_peak);
      mass = mass * fade + weight;
#pragma unroll
      for (int d = 0; d < D; ++d) total[d] = total[d] * fade + weight * values[j][d];
      peak = new_peak;
    }
    __syncthreads();
  }

  if (row >= length) return;
#pragma unroll
  for (int d = 0; d < D; ++d) out[head + row * D + d] = total[d] / mass;
}
