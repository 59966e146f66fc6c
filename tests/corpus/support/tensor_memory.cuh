#pragma once

/// Every kernel here has 128 threads, one for each lane of tensor memory.
constexpr int lanes = 128, columns = 32;

/// The whole block calls these two.
__device__ inline uint32_t allocate_columns() {
  __shared__ uint32_t address;
  if (threadIdx.x < 32) tmem_allocate(&address, columns);
  tcgen05_sync_block();
  return address;
}
__device__ inline void free_columns(uint32_t address) {
  tcgen05_sync_block();
  if (threadIdx.x < 32) tmem_free(address, columns);
}

/// These two access four columns, and wait until they have.
__device__ inline void write_columns(uint32_t address, float value) {
  for (int column = 0; column < 4; ++column) tmem_store(address + column, value);
  tmem_wait_for_stores();
}
__device__ inline float read_columns(uint32_t address) {
  float4 values;
  tmem_load(values, address);
  tmem_wait_for_loads();
  return values.x;
}
