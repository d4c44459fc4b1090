// c = a @ b through tiles in shared memory, for any sizes. Each thread makes one element, with no tensor cores.
//
// Try TILE = 32 in the launch: it reaches the template's argument, the block and the grid.

#include <cuda_fp16.h>

template <int TILE>
__global__ void matmul(const __half* __restrict__ a, const __half* __restrict__ b, __half* __restrict__ c, int M, int N,
                       int K) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  // x runs along a row, so that a warp's loads and stores are coalesced.
  const int x = threadIdx.x, y = threadIdx.y;
  const int m = blockIdx.y * TILE + y, n = blockIdx.x * TILE + x;

  float total = 0;
  for (int start = 0; start < K; start += TILE) {
    left[y][x] = m < M && start + x < K ? float(a[m * K + start + x]) : 0;
    right[y][x] = start + y < K && n < N ? float(b[(start + y) * N + n]) : 0;
    __syncthreads();  // The tiles are whole.
    for (int k = 0; k < TILE; ++k) total += left[y][k] * right[k][x];
    __syncthreads();  // Nobody reads them any more.
  }
  if (m < M && n < N) c[m * N + n] = total;
}
