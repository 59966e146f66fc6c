#pragma once

/// Most kernels here copy one row of this many ints at a time, and have a thread for each.
constexpr int width = 64, row_bytes = 4 * width;

#define MAP const __grid_constant__ CUtensorMap

/// A matrix that holds 0, 1, 2..., with a tensor map whose box is one row.
struct Rows {
  explicit Rows(uint32_t count)
      : data(counting<int>(count * width)), map(make_tensor_map(data.data(), {count, width}, {1, width})) {}

  Buffer<int> data;
  CUtensorMap map;
};

/// Starts to load a row, as the only arrival of the barrier's phase.
__device__ inline void load_row(int* tile, const CUtensorMap* map, int row, uint64_t* full) {
  mbarrier_arrive_expecting(full, row_bytes);
  tma_load(tile, map, 0, row, full);
}
