// A program with known faults in its use of memory, for the profiler to find.
//
//   nvcc -cudart shared -lineinfo -Xcompiler -g1 -arch=sm_80 examples/profile/pipeline.cu -o pipeline
//   warpgauge profile -t app_analysis,memory_waste -- ./pipeline

#include <cstdio>
#include <initializer_list>

constexpr int n = 1 << 19;

__global__ void ramp(float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = i;
}

__global__ void square(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] * in[i];
}

__global__ void every_16th(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[16 * i];
}

int main() {
  float *input, *squares, *picked, *workspace, last = 0;
  cudaMalloc(&input, n * sizeof(float));
  cudaMalloc(&squares, n * sizeof(float));
  cudaMalloc(&picked, n * sizeof(float));         // Long before its use, and 16 times too large.
  cudaMalloc(&workspace, 2 * n * sizeof(float));  // Never used.
  ramp<<<n / 256, 256>>>(input);
  square<<<n / 256, 256>>>(input, squares);
  every_16th<<<n / 16 / 256, 256>>>(squares, picked);
  cudaMemcpy(&last, picked + 1, sizeof last, cudaMemcpyDeviceToHost);
  std::printf("%g\n", last);
  for (float* buffer : {input, squares, picked, workspace}) cudaFree(buffer);
  return last == 256 ? 0 : 1;
}
