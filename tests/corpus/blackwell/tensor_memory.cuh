#pragma once

#include "../support/tensor_memory.cuh"

__global__ void keep_columns(float* out) {
  const uint32_t base = allocate_columns();  // fault: invalid-operation
  write_columns(base + tmem_lanes_of_warp(), threadIdx.x);
  out[threadIdx.x] = read_columns(base + tmem_lanes_of_warp());
  if (!FAULTY) free_columns(base);
}
CASE(tensor_memory_leaked) {
  Buffer<float> out(lanes);
  keep_columns<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 100);
}

__global__ void use_last_columns(float* out) {
  const uint32_t base = allocate_columns(), last = base + tmem_lanes_of_warp() + columns - (FAULTY ? 2 : 4);
  write_columns(last, threadIdx.x);  // fault: out-of-bounds
  out[threadIdx.x] = read_columns(last);
  free_columns(base);
}
CASE(columns_past_the_allocation) {
  Buffer<float> out(lanes);
  use_last_columns<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 100);
}

__global__ void use_lanes_of_next_warp(float* out) {
  const uint32_t base = allocate_columns(), own = base + ((threadIdx.x / 32 + FAULTY) % 4 * 32 << 16);
  write_columns(own, threadIdx.x);  // fault: invalid-operation
  out[threadIdx.x] = read_columns(own);
  free_columns(base);
}
CASE(warp_uses_the_wrong_quarter_of_the_lanes) {
  Buffer<float> out(lanes);
  use_lanes_of_next_warp<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 100);
}

__global__ void allocate_odd_count(int* out) {
  __shared__ uint32_t address;
  tmem_allocate(&address, *out);  // fault: invalid-operation
  __syncwarp();
  tmem_free(address, *out);
}
CASE(column_count_that_is_no_power_of_two) {
  Buffer<int> count{FAULTY ? 96 : 128};
  allocate_odd_count<<<1, 32>>>(count);
  EXPECT(count.at(0) == 128);
}

__global__ void free_in_every_warp(float* out) {
  const uint32_t base = allocate_columns();
  write_columns(base + tmem_lanes_of_warp(), threadIdx.x);
  out[threadIdx.x] = read_columns(base + tmem_lanes_of_warp());
  tcgen05_sync_block();
  if (FAULTY || threadIdx.x < 32) tmem_free(base, columns);  // fault: invalid-operation
}
CASE(tensor_memory_freed_by_every_warp) {
  Buffer<float> out(lanes);
  free_in_every_warp<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 100);
}

__global__ void read_address_at_once(float* out) {
  __shared__ uint32_t address;
  if (threadIdx.x == 0) address = 0;
  __syncthreads();
  if (threadIdx.x < 32) tmem_allocate(&address, columns);
  if (!FAULTY) tcgen05_sync_block();
  const uint32_t base = address;  // fault: race
  tcgen05_sync_block();
  write_columns(base + tmem_lanes_of_warp(), threadIdx.x);
  out[threadIdx.x] = read_columns(base + tmem_lanes_of_warp());
  free_columns(base);
}
CASE(address_read_before_the_allocation_is_published) {
  Buffer<float> out(lanes);
  read_address_at_once<<<1, lanes>>>(out);
  EXPECT(out.at(100) == 100);
}
