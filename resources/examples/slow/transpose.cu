// A block of 32 by 8 threads turns one tile of 32 by 32 over in shared memory.
template <int PADDING>
__global__ void transpose(const float* x, float* out, int size) {
  __shared__ float tile[32][32 + PADDING];
  const int top = blockIdx.y * 32;
  const int left = blockIdx.x * 32;
  for (int turn = 0; turn < 4; ++turn) {
    const int row = turn * 8 + threadIdx.y;
    tile[row][threadIdx.x] = x[(top + row) * size + left + threadIdx.x];
  }
  __syncthreads();
  for (int turn = 0; turn < 4; ++turn) {
    const int col = turn * 8 + threadIdx.y;
    out[(left + col) * size + top + threadIdx.x] = tile[threadIdx.x][col];  // bank-conflicts
  }
}
