// c = a @ b.T in fp8, with block scales. Each thread makes one element, with no tensor cores.
//
// a has a scale for each 1 x GROUP strip, and b for each GROUP x GROUP block. N and K are multiples of GROUP.

#include <cuda_bf16.h>
#include <cuda_fp8.h>

template <int TILE, int GROUP>
__global__ void fp8_matmul(const __nv_fp8_e4m3* __restrict__ a, const __nv_fp8_e4m3* __restrict__ b,
                           const float* __restrict__ a_scales, const float* __restrict__ b_scales,
                           __nv_bfloat16* __restrict__ c, int M, int N, int K) {
  static_assert(GROUP % TILE == 0, "a tile lies within one block of b");
  // The extra column puts each row of `right` in another bank.
  __shared__ float left[TILE][GROUP], right[TILE][GROUP + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const int m = blockIdx.y * TILE + y, first_n = blockIdx.x * TILE;
  const int groups = K / GROUP;

  float total = 0;
  for (int group = 0; group < groups; ++group) {
    for (int k = x; k < GROUP; k += TILE) {
      left[y][k] = m < M ? float(a[m * K + group * GROUP + k]) : 0;
      right[y][k] = float(b[(first_n + y) * K + group * GROUP + k]);
    }
    __syncthreads();
    // The scales change along K, so each group's product is scaled before it is added.
    float product = 0;
    for (int k = 0; k < GROUP; ++k) product += left[y][k] * right[x][k];
    if (m < M) total += product * a_scales[m * groups + group] * b_scales[first_n / GROUP * groups + group];
    __syncthreads();
  }
  if (m < M) c[m * N + first_n + x] = total;
}
