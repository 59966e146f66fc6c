#pragma once

#include "../support/rows.cuh"

/// One thread loads a row, and returns its tenth element.
__device__ inline int fetch_from_row(const CUtensorMap* map, int row) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full;
  mbarrier_init(&full, 1);
  load_row(tile, map, row, &full);
  mbarrier_wait(&full, 0);
  return tile[9];
}

__global__ void fetch_from_last_row(MAP map, int* out) {
  *out = fetch_from_row(&map, 2);  // fault: out-of-bounds
}
CASE(tensor_map_larger_than_its_buffer) {
  Buffer<int> data(2 * width, 5), out(1);
  fetch_from_last_row<<<1, 1>>>(make_tensor_map(data.data(), {FAULTY ? 3 : 2, width}, {1, width}), out);
  EXPECT(out.at(0) == 0);
}

__global__ void fetch_from_unset_rows(MAP map, int* out) {
  *out = fetch_from_row(&map, 1);  // fault: uninitialized-read
}
CASE(tma_load_of_rows_that_were_never_written) {
  Buffer<int> data(2 * width), out(1);
  OK(cudaMemset(data, 0, (FAULTY ? 1 : 2) * row_bytes));
  fetch_from_unset_rows<<<1, 1>>>(make_tensor_map(data.data(), {2, width}, {1, width}), out);
  EXPECT(out.at(0) == 0);
}

__global__ void fetch_through_pointer(const CUtensorMap* map, int* out) {
  *out = fetch_from_row(map, 0);  // fault: invalid-operation
}
CASE(tensor_map_that_was_never_encoded) {
  Rows rows(1);
  Buffer<CUtensorMap> map(1, FAULTY ? CUtensorMap{} : rows.map);
  Buffer<int> out(1);
  fetch_through_pointer<<<1, 1>>>(map, out);
  EXPECT(out.at(0) == 9);
}

__global__ void load_from_odd_column(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full;
  mbarrier_init(&full, 1);
  mbarrier_arrive_expecting(&full, row_bytes);
  tma_load(tile, &map, FAULTY ? -1 : -4, 0, &full);  // fault: invalid-operation
  mbarrier_wait(&full, 0);
  *out = tile[9];
}
CASE(halo_that_misaligns_the_box) {
  Rows rows(1);
  Buffer<int> out(1);
  load_from_odd_column<<<1, 1>>>(rows.map, out);
  EXPECT(out.at(0) == 5);
}

__global__ void retarget_map(CUtensorMap* map, const int* other, int* out) {
  asm volatile("tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;" ::"l"(map), "l"(other) : "memory");
  if (!FAULTY) {
    asm volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory");
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map) : "memory");
  }
  *out = fetch_from_row(map, 0);  // fault: race
}
CASE(tensor_map_edited_without_its_fence) {
  Rows rows(1);
  Buffer<CUtensorMap> map(1, rows.map);
  Buffer<int> other(width, 77), out(1);
  retarget_map<<<1, 1>>>(map, other, out);
  EXPECT(out.at(0) == 77);
}
