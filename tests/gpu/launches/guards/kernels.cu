// Each kernel should store 2 * x, unless it says otherwise. A comment marks the line that a sanitizer should name.

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void twice(const float* x, float* out, int n) {
  __shared__ float tile[256];
  int i = thread_index();
  tile[255 - threadIdx.x] = (i ^ 255) < n ? x[i ^ 255] : 0;
  __syncthreads();
  tile[threadIdx.x] *= 2;
  if (i < n) out[i] = tile[threadIdx.x];
}

__global__ void write_past_end(const float* x, float* out, int n) {
  int i = thread_index();
  float value = i < n ? x[i] : 1;
  if (i < n + 3) out[i] = 2 * value;  // write_past_end
}

__global__ void write_before_start(const float* x, float* out, int n) {
  int i = thread_index() - 2;
  float value = i >= 0 && i < n ? x[i] : 1;
  if (i < n) out[i] = 2 * value;  // write_before_start
}

__global__ void read_past_end(const float* x, float* out, int n) {
  int i = thread_index();
  if (i >= n) return;
  float following = x[i + 1];  // read_past_end
  out[i] = 2 * x[i] + (i == n - 1 ? 1e-3f * following : 0);
}

__global__ void change_input(float* x, float* out, int n) {
  int i = thread_index();
  if (i < n) out[i] = x[i] *= 2;
}

__global__ void write_far_away(const float* x, float* out, int n) {
  out[thread_index() + (static_cast<long long>(n) << 30)] = 1;  // write_far_away
}

__global__ void misaligned(const float* x, float* out, int n) {
  *reinterpret_cast<float*>(reinterpret_cast<char*>(out) + n % 2 + 1) = 1;  // misaligned
}

// The result is right in any order, so only racecheck can tell.
__global__ void shared_race(const float* x, float* out, int n) {
  __shared__ volatile float tile[256];
  int i = thread_index();
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = 1 + threadIdx.x;  // shared_race
  float other = tile[255 - threadIdx.x];
  if (i < n) out[i] = other < 0 ? 0 : 2 * x[i];
}

__global__ void wrong_mask(const float* x, float* out, int n) {
  int i = thread_index();
  if (threadIdx.x % 32 < 17) __syncwarp(0xFFFF + (n < 0));  // wrong_mask
  if (i < n) out[i] = 2 * x[i];
}

// These two sum.
__global__ void lose_updates(const float* x, float* out, int n) {
  if (thread_index() < n) *out += x[thread_index()];
}

__global__ void atomic_sum(const float* x, float* out, int n) {
  if (thread_index() < n) atomicAdd(out, x[thread_index()]);
}

// Stores x in the order of arrival.
__global__ void take_tickets(const float* x, float* out, int n, int* counter) {
  if (thread_index() < n) out[atomicAdd(counter, 1)] = x[thread_index()];
}
