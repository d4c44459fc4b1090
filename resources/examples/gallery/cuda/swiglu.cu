// SwiGLU, element by element: out = silu(gate) * up.
//
// Try nvrtc_flags = ["--use_fast_math"] in the launch's options, and watch the division shrink in the SASS.

#include <cuda_fp16.h>

__global__ void swiglu(const __half* __restrict__ gate, const __half* __restrict__ up, __half* __restrict__ out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float g = gate[i];
  out[i] = g / (1 + expf(-g)) * float(up[i]);
}
