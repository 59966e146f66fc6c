#pragma once

#include <cuda/atomic>

#include "../support/rows.cuh"

/// One thread stores a row, and waits until the tile may be used again.
__device__ inline void store_row(const CUtensorMap* map, int row, const int* tile) {
  tma_store(map, 0, row, tile);
  bulk_commit();
  bulk_wait_for_reads();
}

__global__ void store_without_fence(MAP map) {
  __shared__ alignas(128) int tile[width];
  tile[threadIdx.x] = -1;  // fault: race
  if (!FAULTY) fence_async_proxy();
  __syncthreads();
  if (threadIdx.x == 0) store_row(&map, 0, tile);
}
CASE(no_proxy_fence_before_a_tma_store) {
  Rows rows(1);
  store_without_fence<<<1, width>>>(rows.map);
  EXPECT(rows.data.at(40) == -1);
}

__global__ void fence_too_soon(MAP map) {
  __shared__ alignas(128) int tile[width];
  if (FAULTY) fence_async_proxy();
  tile[threadIdx.x] = -1;  // fault: race
  if (!FAULTY) fence_async_proxy();
  __syncthreads();
  if (threadIdx.x == 0) store_row(&map, 0, tile);
}
CASE(proxy_fence_before_the_writes) {
  Rows rows(1);
  fence_too_soon<<<1, width>>>(rows.map);
  EXPECT(rows.data.at(40) == -1);
}

__global__ void store_without_barrier(MAP map) {
  __shared__ alignas(128) int tile[width];
  tile[threadIdx.x] = -1;  // fault: race
  fence_async_proxy();
  FAULTY ? __syncwarp() : __syncthreads();
  if (threadIdx.x == 0) store_row(&map, 0, tile);
}
CASE(tma_store_before_the_other_warp_has_written) {
  Rows rows(1);
  store_without_barrier<<<1, width>>>(rows.map);
  EXPECT(rows.data.at(40) == -1);
}

__global__ void store_rows_from_one_tile(MAP map) {
  __shared__ alignas(128) int tile[width];
  for (int row = 0; row < 2; ++row) {
    tile[threadIdx.x] = -1 - row;  // fault: race
    fence_async_proxy();
    __syncthreads();
    if (threadIdx.x == 0) {
      tma_store(&map, 0, row, tile);
      bulk_commit();
      bulk_wait_for_reads<FAULTY>();
    }
    __syncthreads();
  }
  bulk_wait_for_reads();
}
CASE(source_of_a_tma_store_reused_before_the_wait) {
  Rows rows(2);
  store_rows_from_one_tile<<<1, width>>>(rows.map);
  EXPECT(rows.data.at(40) == -1 && rows.data.at(width + 40) == -2);
}

__global__ void wait_without_commit(MAP map) {
  __shared__ alignas(128) int tile[width];
  for (int i = 0; i < width; ++i) tile[i] = -1;
  fence_async_proxy();
  tma_store(&map, 0, 0, tile);
  if (!FAULTY) bulk_commit();
  bulk_wait_for_reads();
  tile[3] = -2;  // fault: race
  fence_async_proxy();
  store_row(&map, 1, tile);
}
CASE(tma_store_never_committed) {
  Rows rows(2);
  wait_without_commit<<<1, 1>>>(rows.map);
  EXPECT(rows.data.at(3) == -1 && rows.data.at(width + 3) == -2);
}

__global__ void signal_after_store(MAP map, const int* stored, int* flag, int* seen) {
  __shared__ alignas(128) int tile[width];
  cuda::atomic_ref<int, cuda::thread_scope_device> is_ready(*flag);
  if (blockIdx.x == 0) {
    for (int i = 0; i < width; ++i) tile[i] = -1;
    fence_async_proxy();
    tma_store(&map, 0, 0, tile);
    bulk_commit();
    bulk_wait_for_reads();
    if (!FAULTY) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
    is_ready.store(1, cuda::memory_order_release);
  } else {
    while (is_ready.load(cuda::memory_order_acquire) == 0) continue;
    *seen = stored[3];  // fault: race
  }
}
CASE(flag_set_when_a_tma_store_has_only_read_its_source) {
  Rows rows(1);
  Buffer<int> flag(1, 0), seen(1);
  signal_after_store<<<2, 1>>>(rows.map, rows.data, flag, seen);
  EXPECT(seen.at(0) == -1);
}
