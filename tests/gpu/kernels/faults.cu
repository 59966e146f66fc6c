// Each kernel has one fault that a GPU run must report.
#include <cassert>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void one_past(float* out, int n) {
  if (INDEX <= n) out[INDEX] = 1;
}

// warpgauge: --arg 'out=[1]' --arg address=0
__global__ void null_store(float* out, size_t address) { *out = *reinterpret_cast<float*>(address) = 1; }

// warpgauge: --arg 'out=[4]'
__global__ void misaligned(float* out) { *reinterpret_cast<float2*>(out + 1) = {1, 2}; }

__global__ void asserts(float* out, int n) {
  assert(INDEX != 5);
  if (INDEX < n) out[INDEX] = 1;
}

__global__ void skips_one(float* out, int n) {
  if (INDEX < n && INDEX != 17) out[INDEX] = 1;
}

__global__ void block_too_large(float* out, int n) {
  if (INDEX < n) out[INDEX] = 1;
}

// warpgauge: --arg 'flag=[1]:zeros'
__global__ void endless(volatile int* flag) {
  while (*flag >= 0) flag[0] = (flag[0] + 1) % 1000;
}
