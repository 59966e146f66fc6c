// Every form of access and arithmetic that the profiler's rewriter tells apart.

#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <cub/block/block_scan.cuh>

__device__ int hits;
__constant__ float factors[4] = {1, 2, 3, 4};

__global__ void widths(const float4* wide, const char* narrow, double2* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float4 four = __ldg(wide + i);
  out[i * 3 % n] = {four.x * factors[i % 4] + four.w, narrow[7 * i] / 3.0 + sqrt(double(i))};
}

__device__ __noinline__ float read_anywhere(const float* where) { return *where; }

__global__ void generic(const float* in, float* out) {
  __shared__ float tile[64];
  float own[8];
  for (int i = 0; i < 8; ++i) own[i] = i;
  tile[threadIdx.x] = 1;
  __syncthreads();
  const float* places[] = {in + 5 * threadIdx.x, tile + threadIdx.x, own + threadIdx.x % 8};
  out[threadIdx.x] = read_anywhere(places[threadIdx.x % 3]);
}

__global__ void predicated(float* data) {
  float value = 0;
  asm volatile(
      "{ .reg .pred p; setp.lt.u32 p, %2, 5; @p ld.global.f32 %0, [%1+64]; @!p st.global.f32 [%1+1024], %0; @p add.f32 "
      "%0, %0, %0; }"
      : "+f"(value)
      : "l"(data + threadIdx.x), "r"(threadIdx.x));
  data[512 + threadIdx.x] = value;
}

__global__ void divergent(int* data) {
  int sum = 0;
  for (unsigned i = 0; i < threadIdx.x % 7; ++i) sum += i % 2 == 0 ? data[i * 40 + threadIdx.x] : atomicAdd(&hits, 0);
  // A shuffle shows whether the warp is still together after the probes.
  if (__shfl_xor_sync(~0U, threadIdx.x, 1) != (threadIdx.x ^ 1)) __trap();
  data[512 + threadIdx.x] = sum;
}

__global__ void staged(const float4* in, float4* out) {
  __shared__ float4 tile[64];
  __pipeline_memcpy_async(tile + threadIdx.x, in + 2 * threadIdx.x, sizeof(float4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void halves(const __half2* in, __half2* out) { out[threadIdx.x] = __hfma2(in[threadIdx.x], in[0], in[1]); }

__global__ void scanned(int* data) {
  using Scan = cub::BlockScan<int, 128>;
  __shared__ Scan::TempStorage storage;
  int value = data[threadIdx.x] + 1;
  Scan(storage).InclusiveSum(value, value);
  if (value != threadIdx.x + 1) __trap();
  data[128 + threadIdx.x] = value;
}

__global__ void tensor(const __half* a, const __half* b, float* c) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 32, 8, 16, __half, row_major> left;
  fragment<matrix_b, 32, 8, 16, __half, col_major> right;
  fragment<accumulator, 32, 8, 16, float> sum;
  fill_fragment(sum, 0);
  load_matrix_sync(left, a, 64);
  load_matrix_sync(right, b, 16);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c, sum, 32, mem_col_major);
}

// A call between the two additions would lose the carry.
__global__ void carried(unsigned* data) {
  asm volatile(
      "{ .reg .u32 a, b; add.cc.u32 a, -1, 1; ld.global.u32 b, [%0]; addc.u32 b, b, 0; st.global.u32 [%0], b; }" ::"l"(
          data));
  if (*static_cast<volatile unsigned*>(data) != 1) __trap();
}

template <class T>
T* zeros() {
  void* data = nullptr;
  cudaMalloc(&data, 1 << 16);
  cudaMemset(data, 0, 1 << 16);
  return static_cast<T*>(data);
}

int main() {
  widths<<<4, 96>>>(zeros<float4>(), zeros<char>(), zeros<double2>(), 301);
  generic<<<1, 64>>>(zeros<float>(), zeros<float>());
  predicated<<<1, 32>>>(zeros<float>());
  divergent<<<1, 64>>>(zeros<int>());
  staged<<<1, 64>>>(zeros<float4>(), zeros<float4>());
  halves<<<1, 40>>>(zeros<__half2>(), zeros<__half2>());
  scanned<<<1, 128>>>(zeros<int>());
  tensor<<<1, 32>>>(zeros<__half>(), zeros<__half>(), zeros<float>());
  carried<<<1, 1>>>(zeros<unsigned>());
  return cudaDeviceSynchronize() == cudaSuccess && cudaDeviceReset() == cudaSuccess ? 0 : 1;
}
