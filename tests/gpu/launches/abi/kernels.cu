// Kernels whose launch a launcher can get wrong.

// A block of three axes, more shared memory than a kernel gets unasked, and a tensor that is changed in place.
extern "C" __global__ void reverse_and_scale(float* x, float* before, int n, double scale) {
  extern __shared__ float staged[];
  const int threads = blockDim.x * blockDim.y * blockDim.z;
  const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  for (int i = thread; i < n; i += threads) before[i] = staged[i] = x[i];
  __syncthreads();
  for (int i = thread; i < n; i += threads) x[i] = staged[n - 1 - i] * scale + blockDim.z;
}

// The kernel fixes its own cluster, and the grid counts blocks.
extern "C" __global__ void __cluster_dims__(2, 1, 1) cluster_ranks(int* out) {
  int rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  out[blockIdx.x] = 1 + rank;
}

// Padding before the pointer and after the last member, and a parameter on either side.
struct Ramp {
  short count;
  float* out;
  double step;
  float start;
};
extern "C" __global__ void fill_ramp(char shift, Ramp ramp, int every) {
  if (threadIdx.x < ramp.count) ramp.out[threadIdx.x] = ramp.start + ramp.step * (threadIdx.x / every) + shift;
}
