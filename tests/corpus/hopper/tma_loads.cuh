#pragma once

#include "../support/rows.cuh"

__global__ void read_without_waiting(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) {
    mbarrier_init(&full, 1);
    load_row(tile, &map, 1, &full);
  }
  __syncthreads();
  if (!FAULTY) mbarrier_wait(&full, 0);
  out[threadIdx.x] = tile[threadIdx.x];  // fault: race
  mbarrier_wait(&full, 0);
}
CASE(tma_load_read_after_syncthreads_only) {
  Rows rows(2);
  Buffer<int> out(width);
  read_without_waiting<<<1, width>>>(rows.map, out);
  EXPECT(out.at(5) == width + 5);
}

__global__ void wait_in_one_warp(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) {
    mbarrier_init(&full, 1);
    load_row(tile, &map, 1, &full);
  }
  __syncthreads();
  if (threadIdx.x < 32) mbarrier_wait(&full, 0);
  if (!FAULTY) __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x];  // fault: race
}
CASE(tma_load_awaited_by_one_warp_only) {
  Rows rows(2);
  Buffer<int> out(width);
  wait_in_one_warp<<<1, width>>>(rows.map, out);
  EXPECT(out.at(40) == width + 40);
}

__global__ void sum_rows_in_one_stage(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) mbarrier_init(&full, 1);
  int sum = 0;
  for (int row = 0; row < 2; ++row) {
    __syncthreads();
    if (threadIdx.x == 0) load_row(tile, &map, row, &full);
    mbarrier_wait(&full, FAULTY ? 1 - row : row);  // fault: deadlock
    sum += tile[threadIdx.x];
  }
  out[threadIdx.x] = sum;
}
CASE(consumer_starts_with_the_producers_parity) {
  Rows rows(2);
  Buffer<int> out(width);
  sum_rows_in_one_stage<<<1, width>>>(rows.map, out);
  EXPECT(out.at(3) == width + 6);
}

__global__ void sum_rows_with_fixed_parity(MAP map, int* out) {
  __shared__ alignas(128) int tiles[2][width];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) mbarrier_init(&full, 1);
  __syncthreads();
  if (threadIdx.x == 0) load_row(tiles[0], &map, 0, &full);
  mbarrier_wait(&full, 0);
  __syncthreads();
  if (threadIdx.x == 0) load_row(tiles[1], &map, 1, &full);
  // In the faulty kernel, the last warp never flips its phase.
  if (FAULTY && threadIdx.x >= 32) {
    __syncthreads();
    mbarrier_wait(&full, 0);  // fault: deadlock
  } else {
    mbarrier_wait(&full, 1);
    __syncthreads();
  }
  out[threadIdx.x] = tiles[0][threadIdx.x] + tiles[1][threadIdx.x];
}
CASE(phase_never_flipped) {
  Rows rows(2);
  Buffer<int> out(width);
  sum_rows_with_fixed_parity<<<1, width>>>(rows.map, out);
  EXPECT(out.at(3) == width + 6);
}

/// The last warp is the producer.
__global__ void refill_without_waiting(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full, empty;
  if (threadIdx.x == 0) mbarrier_init(&full, 1), mbarrier_init(&empty, width);
  __syncthreads();
  if (threadIdx.x == width) {
    load_row(tile, &map, 0, &full);
    mbarrier_wait(&empty, 0);
    load_row(tile, &map, 1, &full);
  } else if (threadIdx.x < width) {
    int sum = 0;
    for (int row = 0; row < 2; ++row) {
      mbarrier_wait(&full, row);
      if (FAULTY) mbarrier_arrive(&empty);
      sum += tile[threadIdx.x];  // fault: race
      if (!FAULTY) mbarrier_arrive(&empty);
    }
    out[threadIdx.x] = sum;
  }
}
CASE(stage_released_before_it_is_read) {
  Rows rows(2);
  Buffer<int> out(width);
  refill_without_waiting<<<1, width + 32>>>(rows.map, out);
  EXPECT(out.at(3) == width + 6);
}

/// The last warp is the producer. Each load has a barrier of its own, but both use one tile.
__global__ void refill_when_full(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full[2], empty;
  if (threadIdx.x == 0) mbarrier_init(&full[0], 1), mbarrier_init(&full[1], 1), mbarrier_init(&empty, width);
  __syncthreads();
  if (threadIdx.x == width) {
    load_row(tile, &map, 0, &full[0]);
    mbarrier_wait(FAULTY ? &full[0] : &empty, 0);
    load_row(tile, &map, 1, &full[1]);
  } else if (threadIdx.x < width) {
    int sum = 0;
    for (int row = 0; row < 2; ++row) {
      mbarrier_wait(&full[row], 0);
      sum += tile[threadIdx.x];  // fault: race
      mbarrier_arrive(&empty);
    }
    out[threadIdx.x] = sum;
  }
}
CASE(stage_refilled_with_no_wait_for_its_readers) {
  Rows rows(2);
  Buffer<int> out(width);
  refill_when_full<<<1, width + 32>>>(rows.map, out);
  EXPECT(out.at(3) == width + 6);
}

__global__ void expect_two_rows(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) {
    mbarrier_init(&full, 1);
    mbarrier_arrive_expecting(&full, FAULTY ? 2 * row_bytes : row_bytes);
    tma_load(tile, &map, 0, 0, &full);
  }
  __syncthreads();
  mbarrier_wait(&full, 0);  // fault: deadlock
  out[threadIdx.x] = tile[threadIdx.x];
}
CASE(transaction_count_too_large) {
  Rows rows(1);
  Buffer<int> out(width);
  expect_two_rows<<<1, width>>>(rows.map, out);
  EXPECT(out.at(7) == 7);
}

__global__ void expect_one_of_two_loads(MAP map, int* out) {
  __shared__ alignas(128) int tiles[2][width];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) {
    mbarrier_init(&full, 1);
    mbarrier_arrive_expecting(&full, FAULTY ? row_bytes : 2 * row_bytes);
    tma_load(tiles[0], &map, 0, 0, &full);
    tma_load(tiles[1], &map, 0, 1, &full);
  }
  __syncthreads();
  mbarrier_wait(&full, 0);
  out[threadIdx.x] = tiles[0][threadIdx.x] + tiles[1][threadIdx.x];  // fault: race
}
CASE(transaction_count_omits_the_second_load) {
  Rows rows(2);
  Buffer<int> out(width);
  expect_one_of_two_loads<<<1, width>>>(rows.map, out);
  EXPECT(out.at(3) == width + 6);
}

__global__ void expect_elements(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) {
    mbarrier_init(&full, 1);
    mbarrier_arrive_expecting(&full, FAULTY ? width : row_bytes);
    tma_load(tile, &map, 0, 0, &full);  // fault: race
  }
  __syncthreads();
  mbarrier_wait(&full, 0);
  out[threadIdx.x] = tile[threadIdx.x];
}
CASE(transaction_count_in_elements) {
  Rows rows(1);
  Buffer<int> out(width);
  expect_elements<<<1, width>>>(rows.map, out);
  EXPECT(out.at(7) == 7);
}

__global__ void use_barrier_at_once(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) mbarrier_init(&full, 1);
  if (!FAULTY) __syncthreads();
  if (threadIdx.x == 0) load_row(tile, &map, 0, &full);
  mbarrier_wait(&full, 0);  // fault: race or uninitialized-read
  out[threadIdx.x] = tile[threadIdx.x];
}
CASE(no_barrier_after_mbarrier_init) {
  Rows rows(1);
  Buffer<int> out(width);
  use_barrier_at_once<<<1, width>>>(rows.map, out);
  EXPECT(out.at(40) == 40);
}

__global__ void expect_every_thread(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) {
    mbarrier_init(&full, FAULTY ? width : 1);
    load_row(tile, &map, 0, &full);
  }
  __syncthreads();
  mbarrier_wait(&full, 0);  // fault: deadlock
  out[threadIdx.x] = tile[threadIdx.x];
}
CASE(arrival_count_too_large) {
  Rows rows(1);
  Buffer<int> out(width);
  expect_every_thread<<<1, width>>>(rows.map, out);
  EXPECT(out.at(7) == 7);
}

/// The first of the two consumer warps releases the stage, and the other may be reading it.
__global__ void count_one_of_two_warps(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full, refilled, empty;
  if (threadIdx.x == 0)
    mbarrier_init(&full, 1), mbarrier_init(&refilled, 1), mbarrier_init(&empty, FAULTY ? 32 : width);
  __syncthreads();
  if (threadIdx.x == width) {
    load_row(tile, &map, 0, &full);
    mbarrier_wait(&empty, 0);
    load_row(tile, &map, 1, &refilled);
    mbarrier_wait(&refilled, 0);
  } else if (threadIdx.x < width) {
    mbarrier_wait(&full, 0);
    out[threadIdx.x] = tile[threadIdx.x];  // fault: race
    if (!FAULTY || threadIdx.x < 32) mbarrier_arrive(&empty);
  }
}
CASE(arrival_count_too_small) {
  Rows rows(2);
  Buffer<int> out(width);
  count_one_of_two_warps<<<1, width + 32>>>(rows.map, out);
  EXPECT(out.at(40) == 40);
}

__global__ void load_into_short_tile(MAP map, int* out) {
  __shared__ alignas(128) int tile[FAULTY ? width / 2 : width];
  __shared__ uint64_t full;
  mbarrier_init(&full, 1);
  load_row(tile, &map, 0, &full);  // fault: out-of-bounds
  mbarrier_wait(&full, 0);
  *out = tile[9];
}
CASE(box_larger_than_its_shared_tile) {
  Rows rows(1);
  Buffer<int> out(1);
  load_into_short_tile<<<1, 1>>>(rows.map, out);
  EXPECT(out.at(0) == 9);
}

__global__ void load_behind_barrier(MAP map, int* out) {
  __shared__ alignas(128) int storage[32 + width];
  int* tile = storage + (FAULTY ? 4 : 32);
  auto* full = reinterpret_cast<uint64_t*>(storage);
  mbarrier_init(full, 1);
  load_row(tile, &map, 0, full);  // fault: misaligned
  mbarrier_wait(full, 0);
  *out = tile[9];
}
CASE(shared_tile_aligned_to_16_bytes_only) {
  Rows rows(1);
  Buffer<int> out(1);
  load_behind_barrier<<<1, 1>>>(rows.map, out);
  EXPECT(out.at(0) == 9);
}

// The arrival of one lane covers a value that every lane has written to the same place, as CUTLASS's schedulers do.
__global__ void lane_zero_signals(int* seen) {
  __shared__ int message[32];
  __shared__ uint64_t ready;
  if (threadIdx.x == 0) mbarrier_init(&ready, 1);
  __syncthreads();
  if (threadIdx.x < 32) {
    message[FAULTY ? threadIdx.x : 5] = 7;  // fault: race
    if (threadIdx.x == 0) mbarrier_arrive(&ready);
  } else if (threadIdx.x == 32) {
    mbarrier_wait(&ready, 0);
    *seen = message[5];
  }
}
CASE(one_lane_arrives_for_what_another_has_written) {
  Buffer<int> seen(1);
  lane_zero_signals<<<1, 64>>>(seen);
  EXPECT(seen.at(0) == 7);
}
