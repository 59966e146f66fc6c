#pragma once

#include "../support/operands.cuh"
#include "../support/rows.cuh"

using WgmmaOperands = Operands<64, 8>;

__device__ inline void prepare(WgmmaOperands& operands) {
  operands.fill(bf16_one);
  fence_async_proxy();
  __syncthreads();
}

__device__ inline void start_product(float (&sums)[4], const Bf16Bits* a, const Bf16Bits* b) {
  wgmma_fence();
  wgmma(sums, a, b);
  wgmma_commit();
}

__device__ inline float finish_product(float (&sums)[4]) {
  wgmma_wait();
  pin_registers(sums);
  return sums[0];
}

__global__ void multiply_without_fence(float* out) {
  __shared__ WgmmaOperands operands;
  operands.fill(bf16_one);
  if (!FAULTY) fence_async_proxy();
  __syncthreads();
  float sums[4] = {};
  start_product(sums, operands.a, operands.b);  // fault: race
  out[threadIdx.x] = finish_product(sums);
}
CASE(no_proxy_fence_before_a_wgmma) {
  Buffer<float> out(128);
  multiply_without_fence<<<1, 128>>>(out);
  EXPECT(out.at(100) == 16);
}

__global__ void overwrite_operand(float* out) {
  __shared__ WgmmaOperands operands;
  prepare(operands);
  float sums[4] = {};
  start_product(sums, operands.a, operands.b);
  if (!FAULTY) finish_product(sums);
  __syncthreads();
  for (int i = threadIdx.x; i < 8 * 64; i += 128) operands.b[i] = bf16_two;  // fault: race
  fence_async_proxy();
  __syncthreads();
  start_product(sums, operands.a, operands.b);
  out[threadIdx.x] = finish_product(sums);
}
CASE(operand_overwritten_before_wgmma_wait) {
  Buffer<float> out(128);
  overwrite_operand<<<1, 128>>>(out);
  EXPECT(out.at(100) == 48);
}

/// The fifth warp is the producer.
__global__ void release_before_wait(MAP b, float* out) {
  __shared__ WgmmaOperands operands;
  __shared__ uint64_t full, empty;
  if (threadIdx.x == 0) mbarrier_init(&full, 1), mbarrier_init(&empty, 128);
  prepare(operands);
  if (threadIdx.x == 128) {
    for (int step = 0; step < 2; ++step) {
      mbarrier_wait(&empty, 1 - step);
      mbarrier_arrive_expecting(&full, sizeof operands.b);
      tma_load(operands.b, &b, 0, 8 * step, &full);  // fault: race
    }
  } else if (threadIdx.x < 128) {
    float sums[4] = {};
    for (int step = 0; step < 2; ++step) {
      mbarrier_wait(&full, step);
      start_product(sums, operands.a, operands.b);
      if (FAULTY) mbarrier_arrive(&empty);
      out[threadIdx.x] = finish_product(sums);
      if (!FAULTY) mbarrier_arrive(&empty);
    }
  }
}
CASE(stage_released_before_wgmma_wait) {
  Buffer<Bf16Bits> b(16 * 64, bf16_two);
  Buffer<float> out(128);
  release_before_wait<<<1, 160>>>(make_tensor_map(b.data(), {16, 64}, {8, 64}, CU_TENSOR_MAP_SWIZZLE_128B), out);
  EXPECT(out.at(100) == 64);
}

__global__ void multiply_before_load(MAP b, float* out) {
  __shared__ WgmmaOperands operands;
  __shared__ uint64_t full;
  prepare(operands);
  if (threadIdx.x == 0) {
    mbarrier_init(&full, 1);
    mbarrier_arrive_expecting(&full, sizeof operands.b);
    tma_load(operands.b, &b, 0, 0, &full);
  }
  __syncthreads();
  if (!FAULTY) mbarrier_wait(&full, 0);
  float sums[4] = {};
  start_product(sums, operands.a, operands.b);  // fault: race
  out[threadIdx.x] = finish_product(sums);
  mbarrier_wait(&full, 0);
}
CASE(wgmma_with_no_wait_for_its_tma_load) {
  Buffer<Bf16Bits> b(8 * 64, bf16_two);
  Buffer<float> out(128);
  multiply_before_load<<<1, 128>>>(make_tensor_map(b.data(), {8, 64}, {8, 64}, CU_TENSOR_MAP_SWIZZLE_128B), out);
  EXPECT(out.at(100) == 32);
}

__global__ void read_sums_early(float* out) {
  __shared__ WgmmaOperands operands;
  prepare(operands);
  float sums[4] = {};
  start_product(sums, operands.a, operands.b);
  if (!FAULTY) finish_product(sums);
  out[threadIdx.x] = sums[0];  // fault: race
  wgmma_wait();
}
CASE(accumulators_read_before_wgmma_wait) {
  Buffer<float> out(128);
  read_sums_early<<<1, 128>>>(out);
  EXPECT(out.at(100) == 16);
}

__global__ void multiply_past_operand(float* out) {
  __shared__ WgmmaOperands operands;
  prepare(operands);
  float sums[4] = {};
  start_product(sums, FAULTY ? operands.b : operands.a, FAULTY ? operands.a : operands.b);  // fault: out-of-bounds
  out[threadIdx.x] = finish_product(sums);
}
CASE(wgmma_descriptor_reaches_past_its_buffer) {
  Buffer<float> out(128);
  multiply_past_operand<<<1, 128>>>(out);
  EXPECT(out.at(100) == 16);
}

__global__ void skip_rows_past_the_edge(float* out, int rows) {
  __shared__ WgmmaOperands operands;
  prepare(operands);
  const bool has_rows = threadIdx.x / 32 * 16 < rows;
  if (FAULTY && !has_rows) return;
  float sums[4] = {};
  start_product(sums, operands.a, operands.b);  // fault: deadlock
  const float sum = finish_product(sums);
  if (has_rows) out[threadIdx.x] = sum;
}
CASE(warp_missing_from_a_wgmma) {
  Buffer<float> out(96);
  skip_rows_past_the_edge<<<1, 128>>>(out, 48);
  EXPECT(out.at(90) == 16);
}

/// The block starts with 168 registers per thread, which leaves 232 for each consumer.
__global__ void __launch_bounds__(384, 1) take_registers(int* out) {
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(FAULTY ? 240 : 232));  // fault: deadlock
  }
  __syncthreads();
  out[threadIdx.x] = 1;
}
CASE(setmaxnreg_over_the_budget) {
  Buffer<int> out(384);
  take_registers<<<1, 384>>>(out);
  EXPECT(out.at(300) == 1);
}
