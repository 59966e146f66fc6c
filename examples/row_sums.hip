// HIP that is right at any wave size, so it can be checked with no AMD GPU.
#include <hip/hip_runtime.h>

// warpgauge: --reference row_sums_ref.cpp
__global__ void rowSums(const float* in, float* sums, int rows, int cols) {
  const int row = blockIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int col = threadIdx.x; col < cols; col += warpSize) sum += in[row * cols + col];
  for (int step = warpSize / 2; step > 0; step /= 2) sum += __shfl_down(sum, step);
  if (threadIdx.x == 0) sums[row] = sum;
}
