extern "C" __global__ void fill(float* out) { out[threadIdx.y * 32 + threadIdx.x] = VALUE; }
