#include <cuda_fp16.h>

// warpgauge: --reference half_axpy_ref.py
__global__ void half_axpy(half a, const half2* x, half2* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = __hfma2(__half2half2(a), x[i], y[i]);
}
