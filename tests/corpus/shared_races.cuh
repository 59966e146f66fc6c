#pragma once

#include <cuda_pipeline_primitives.h>

__global__ void transpose_tile(const int* in, int* out) {
  __shared__ int tile[16][17];
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 16 + threadIdx.x];  // fault: race
  if (!FAULTY) __syncthreads();
  out[threadIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];  // fault: race
}
CASE(transpose_without_a_barrier) {
  Buffer<int> in(counting<int>(256)), out(256);
  transpose_tile<<<1, dim3(16, 16)>>>(in, out);
  EXPECT(out.at(1) == 16);
}

__global__ void multiply_by_vector(const float* matrix, const float* vector, float* out, int n) {
  __shared__ float tile[64];
  float sum = 0;
  for (int start = 0; start < n; start += 64) {
    tile[threadIdx.x] = vector[start + threadIdx.x];  // fault: race
    __syncthreads();
    for (int k = 0; k < 64; ++k) sum += matrix[threadIdx.x * n + start + k] * tile[k];  // fault: race
    if (!FAULTY) __syncthreads();
  }
  out[threadIdx.x] = sum;
}
CASE(tile_overwritten_while_in_use) {
  Buffer<float> matrix(64 * 256, 1), vector(256, 2), out(64);
  multiply_by_vector<<<1, 64>>>(matrix, vector, out, 256);
  EXPECT(out.at(63) == 512);
}

// Right before Volta, when a warp's lanes ran in lockstep.
__global__ void warp_synchronous_sum(const int* in, int* out) {
  __shared__ volatile int partial[64];
  partial[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  if (threadIdx.x >= 32) return;
  for (int stride = 32; stride > 0; stride /= 2) {
#if FAULTY
    partial[threadIdx.x] += partial[threadIdx.x + stride];  // fault: race
#else
    const int sum = partial[threadIdx.x] + partial[threadIdx.x + stride];
    __syncwarp();
    partial[threadIdx.x] = sum;
    __syncwarp();
#endif
  }
  if (threadIdx.x == 0) *out = partial[0];
}
CASE(warp_synchronous_reduction) {
  Buffer<int> in(64, 1), out(1);
  warp_synchronous_sum<<<1, 64>>>(in, out);
  EXPECT(out.at(0) == 64);
}

__global__ void scan_in_place(int* data) {
  __shared__ int running[128];
  running[threadIdx.x] = data[threadIdx.x];
  for (int distance = 1; distance < 128; distance *= 2) {
    __syncthreads();
    const int before = threadIdx.x >= distance ? running[threadIdx.x - distance] : 0;  // fault: race
    if (!FAULTY) __syncthreads();
    running[threadIdx.x] += before;  // fault: race
  }
  data[threadIdx.x] = running[threadIdx.x];
}
CASE(scan_with_one_barrier_a_step) {
  Buffer<int> data(128, 1);
  scan_in_place<<<1, 128>>>(data);
  EXPECT(data.at(127) == 128);
}

__global__ void count_residues(const int* in, int* out) {
  __shared__ int counts[8];
  if (threadIdx.x < 8) counts[threadIdx.x] = 0;
  __syncthreads();
#if FAULTY
  ++counts[in[threadIdx.x] % 8];  // fault: race
#else
  atomicAdd(&counts[in[threadIdx.x] % 8], 1);
#endif
  __syncthreads();
  if (threadIdx.x < 8) out[threadIdx.x] = counts[threadIdx.x];
}
CASE(shared_increment_without_an_atomic) {
  Buffer<int> in(counting<int>(128)), out(8);
  count_residues<<<1, 128>>>(in, out);
  EXPECT(out.at(3) == 16);
}

__global__ void block_maximum(const int* in, int* out) {
  __shared__ int largest;
  if (threadIdx.x == 0) largest = INT_MIN;  // fault: race
  if (!FAULTY) __syncthreads();
  atomicMax(&largest, in[threadIdx.x]);  // fault: race
  __syncthreads();
  if (threadIdx.x == 0) *out = largest;
}
CASE(atomic_against_its_initialization) {
  Buffer<int> in(counting<int>(96)), out(1);
  block_maximum<<<1, 96>>>(in, out);
  EXPECT(out.at(0) == 95);
}

__global__ void rotate_across_warps(int* data) {
  __shared__ int staged[64];
  staged[threadIdx.x] = data[threadIdx.x];  // fault: race
#if FAULTY
  __syncwarp();
#else
  __syncthreads();
#endif
  data[threadIdx.x] = staged[(threadIdx.x + 1) % 64];  // fault: race
}
CASE(warp_barrier_between_warps) {
  Buffer<int> data(counting<int>(64));
  rotate_across_warps<<<1, 64>>>(data);
  EXPECT(data.at(31) == 32);
}

__device__ float sum_over_block(float value, float* scratch) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  if (threadIdx.x % 32 == 0) scratch[threadIdx.x / 32] = value;  // fault: race
  __syncthreads();
  const float total = scratch[0] + scratch[1];  // fault: race
  if (!FAULTY) __syncthreads();
  return total;
}
__global__ void variance(const float* in, float* out) {
  __shared__ float scratch[2];
  const float deviation = in[threadIdx.x] - sum_over_block(in[threadIdx.x], scratch) / 64;
  out[threadIdx.x] = sum_over_block(deviation * deviation, scratch) / 64;
}
CASE(scratch_reused_by_a_second_reduction) {
  Buffer<float> in(counting<float>(64)), out(64);
  variance<<<1, 64>>>(in, out);
  EXPECT(out.at(0) == 341.25F);
}

__global__ void reverse_async(const int* in, int* out) {
  __shared__ int staged[64];
  __pipeline_memcpy_async(&staged[threadIdx.x], &in[threadIdx.x], sizeof(int));  // fault: race
  __pipeline_commit();
  __pipeline_wait_prior(0);
  if (!FAULTY) __syncthreads();
  out[threadIdx.x] = staged[63 - threadIdx.x];  // fault: race
}
CASE(async_copy_awaited_by_its_own_thread_only) {
  Buffer<int> in(counting<int>(64)), out(64);
  reverse_async<<<1, 64>>>(in, out);
  EXPECT(out.at(0) == 63);
}
