#pragma once

#include "../support/operands.cuh"
#include "../support/tensor_memory.cuh"

/// A block's operands, barrier and accumulator.
struct Product {
  Operands<lanes, columns> operands;
  uint64_t finished;

  /// Every thread calls this. It returns the accumulator's address.
  __device__ uint32_t prepare(bool has_proxy_fence = true) {
    if (threadIdx.x == 0) mbarrier_init(&finished, 1);
    operands.fill(bf16_one);
    if (has_proxy_fence) fence_async_proxy();
    return allocate_columns();
  }
  __device__ void start(uint32_t sums, bool adds = false) {
    if (threadIdx.x != 0) return;
    tcgen05_mma(sums, operands.a, operands.b, columns, adds);
    tcgen05_commit(&finished);
  }
  __device__ void wait(int parity) {
    mbarrier_wait(&finished, parity);
    tcgen05_fence_after_sync();
  }
};

__global__ void read_before_commit(float* out) {
  __shared__ Product product;
  const uint32_t sums = product.prepare();
  product.start(sums);
  tcgen05_sync_block();
  if (!FAULTY) product.wait(0);
  out[threadIdx.x] = read_columns(sums + tmem_lanes_of_warp());  // fault: race
  product.wait(0);
  free_columns(sums);
}
CASE(accumulator_read_before_the_commit_arrives) {
  Buffer<float> out(lanes);
  read_before_commit<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 16);
}

__global__ void start_next_tile_early(float* out) {
  __shared__ Product product;
  const uint32_t sums = product.prepare();
  product.start(sums);
  product.wait(0);
  if (FAULTY) tcgen05_sync_block();
  out[threadIdx.x] = read_columns(sums + tmem_lanes_of_warp());  // fault: race
  if (!FAULTY) tcgen05_sync_block();
  product.start(sums, true);
  product.wait(1);
  free_columns(sums);
}
CASE(accumulator_overwritten_while_it_is_read) {
  Buffer<float> out(lanes);
  start_next_tile_early<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 16);
}

__global__ void commit_in_other_thread(float* out) {
  __shared__ Product product;
  const uint32_t sums = product.prepare();
  if (threadIdx.x == 0) tcgen05_mma(sums, product.operands.a, product.operands.b, columns, false);
  tcgen05_sync_block();
  if (threadIdx.x == (FAULTY ? 32 : 0)) tcgen05_commit(&product.finished);
  product.wait(0);
  out[threadIdx.x] = read_columns(sums + tmem_lanes_of_warp());  // fault: race
  free_columns(sums);
}
CASE(commit_by_a_thread_that_issued_nothing) {
  Buffer<float> out(lanes);
  commit_in_other_thread<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 16);
}

__global__ void refill_during_product(float* out) {
  __shared__ Product product;
  const uint32_t sums = product.prepare();
  product.start(sums);
  if (!FAULTY) product.wait(0);
  __syncthreads();
  for (int i = threadIdx.x; i < columns * 64; i += lanes) product.operands.b[i] = bf16_two;  // fault: race
  fence_async_proxy();
  product.wait(0);
  tcgen05_sync_block();
  product.start(sums, true);
  product.wait(1);
  out[threadIdx.x] = read_columns(sums + tmem_lanes_of_warp());
  free_columns(sums);
}
CASE(operand_overwritten_during_a_tcgen05_mma) {
  Buffer<float> out(lanes);
  refill_during_product<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 48);
}

__global__ void start_without_proxy_fence(float* out) {
  __shared__ Product product;
  const uint32_t sums = product.prepare(!FAULTY);
  product.start(sums);  // fault: race
  product.wait(0);
  out[threadIdx.x] = read_columns(sums + tmem_lanes_of_warp());
  free_columns(sums);
}
CASE(no_proxy_fence_before_a_tcgen05_mma) {
  Buffer<float> out(lanes);
  start_without_proxy_fence<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 16);
}

__global__ void add_to_unfinished_store(float* out) {
  __shared__ Product product;
  const uint32_t sums = product.prepare();
  for (int column = 0; column < columns; ++column) tmem_store(sums + tmem_lanes_of_warp() + column, 1);
  if (!FAULTY) tmem_wait_for_stores();
  tcgen05_sync_block();
  product.start(sums, true);  // fault: race
  product.wait(0);
  tmem_wait_for_stores();
  out[threadIdx.x] = read_columns(sums + tmem_lanes_of_warp());
  free_columns(sums);
}
CASE(product_added_to_a_bias_with_no_wait_for_its_store) {
  Buffer<float> out(lanes);
  add_to_unfinished_store<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 17);
}

__global__ void wait_with_no_commit(float* out) {
  __shared__ Product product;
  const uint32_t sums = product.prepare();
  if (threadIdx.x == 0) tcgen05_mma(sums, product.operands.a, product.operands.b, columns, false);
  if (threadIdx.x == 0 && !FAULTY) tcgen05_commit(&product.finished);
  product.wait(0);  // fault: deadlock
  out[threadIdx.x] = read_columns(sums + tmem_lanes_of_warp());
  free_columns(sums);
}
CASE(tcgen05_mma_never_committed) {
  Buffer<float> out(lanes);
  wait_with_no_commit<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 16);
}

__global__ void multiply_into_last_columns(float* out) {
  __shared__ Product product;
  const uint32_t sums = product.prepare();
  product.start(FAULTY ? sums + 16 : sums);  // fault: out-of-bounds
  product.wait(0);
  out[threadIdx.x] = read_columns(sums + tmem_lanes_of_warp() + 16);
  free_columns(sums);
}
CASE(accumulator_wider_than_its_allocation) {
  Buffer<float> out(lanes);
  multiply_into_last_columns<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 16);
}
