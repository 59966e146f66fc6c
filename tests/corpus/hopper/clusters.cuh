#pragma once

#include "../support/rows.cuh"

#define PAIR_OF_BLOCKS __global__ void __cluster_dims__(2)

PAIR_OF_BLOCKS read_peer_too_soon(int* out) {
  __shared__ int values[width];
  cluster_sync();
  values[threadIdx.x] = global_index();
  FAULTY ? __syncthreads() : cluster_sync();
  out[global_index()] = in_block(values, cluster_rank() ^ 1)[threadIdx.x];  // fault: race
  cluster_sync();
}
CASE(syncthreads_in_place_of_a_cluster_barrier) {
  Buffer<int> out(2 * width);
  read_peer_too_soon<<<2, width>>>(out);
  EXPECT(out.at(3) == width + 3);
}

PAIR_OF_BLOCKS add_into_first_block(int* out) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;
  cluster_sync();
  int* shared_total = in_block(&total, 0);
  if (threadIdx.x == 0 && FAULTY) *shared_total += 1 + cluster_rank();  // fault: race
  if (threadIdx.x == 0 && !FAULTY) atomicAdd(shared_total, 1 + cluster_rank());
  cluster_sync();
  if (global_index() == 0) *out = total;
}
CASE(two_blocks_add_to_one_shared_word) {
  Buffer<int> out(1);
  add_into_first_block<<<2, 32>>>(out);
  EXPECT(out.at(0) == 3);
}

PAIR_OF_BLOCKS write_peer_at_start(int* out) {
  __shared__ int inbox[width];
  if (!FAULTY) cluster_sync();
  in_block(inbox, cluster_rank() ^ 1)[threadIdx.x] = global_index();  // fault: race
  cluster_sync();
  out[global_index()] = inbox[threadIdx.x];
}
CASE(peer_written_before_it_has_started) {
  Buffer<int> out(2 * width);
  write_peer_at_start<<<2, width>>>(out);
  EXPECT(out.at(3) == width + 3);
}

PAIR_OF_BLOCKS exit_while_peer_reads(int* out) {
  __shared__ int values[width];
  values[threadIdx.x] = global_index();
  cluster_sync();
  out[global_index()] = in_block(values, cluster_rank() ^ 1)[threadIdx.x];  // fault: race
  if (!FAULTY) cluster_sync();
}
CASE(block_exits_while_its_peer_reads_its_memory) {
  Buffer<int> out(2 * width);
  exit_while_peer_reads<<<2, width>>>(out);
  EXPECT(out.at(3) == width + 3);
}

PAIR_OF_BLOCKS read_next_rank(int* out) {
  __shared__ int value;
  value = blockIdx.x;
  cluster_sync();
  out[blockIdx.x] = *in_block(&value, FAULTY ? cluster_rank() + 1 : (cluster_rank() + 1) % 2);  // fault: out-of-bounds
  cluster_sync();
}
CASE(rank_past_the_end_of_the_cluster) {
  Buffer<int> out(2);
  read_next_rank<<<2, 1>>>(out);
  EXPECT(out.at(0) == 1 && out.at(1) == 0);
}

PAIR_OF_BLOCKS arrive_relaxed(int* out) {
  __shared__ int values[width];
  values[threadIdx.x] = global_index();
  if (FAULTY) asm volatile("barrier.cluster.arrive.relaxed;\nbarrier.cluster.wait;" ::: "memory");
  if (!FAULTY) cluster_sync();
  out[global_index()] = in_block(values, cluster_rank() ^ 1)[threadIdx.x];  // fault: race
  cluster_sync();
}
CASE(relaxed_cluster_barrier_publishes_nothing) {
  Buffer<int> out(2 * width);
  arrive_relaxed<<<2, width>>>(out);
  EXPECT(out.at(3) == width + 3);
}

PAIR_OF_BLOCKS multicast_before_peer_init(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full;
  cluster_sync();
  if (threadIdx.x == 0) {
    mbarrier_init(&full, 1);
    mbarrier_arrive_expecting(&full, row_bytes);
  }
  FAULTY ? __syncthreads() : cluster_sync();
  if (global_index() == 0) tma_multicast(tile, &map, 0, 0, &full, 0b11);  // fault: race
  mbarrier_wait(&full, 0);
  out[global_index()] = tile[threadIdx.x];
  cluster_sync();
}
CASE(multicast_before_the_peer_has_set_up_its_barrier) {
  Rows rows(1);
  Buffer<int> out(2 * width);
  multicast_before_peer_init<<<2, width>>>(rows.map, out);
  EXPECT(out.at(width + 3) == 3);
}

PAIR_OF_BLOCKS multicast_two_rows(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full[2];
  for (int row = 0; row < 2 && threadIdx.x == 0; ++row) {
    mbarrier_init(&full[row], 1);
    mbarrier_arrive_expecting(&full[row], row_bytes);
  }
  cluster_sync();
  int sum = 0;
  for (int row = 0; row < 2; ++row) {
    if (global_index() == 0) tma_multicast(tile, &map, 0, row, &full[row], 0b11);  // fault: race
    mbarrier_wait(&full[row], 0);
    sum += tile[threadIdx.x];
    FAULTY ? __syncthreads() : cluster_sync();
  }
  out[global_index()] = sum;
  cluster_sync();
}
CASE(multicast_refills_a_stage_that_the_peer_is_reading) {
  Rows rows(2);
  Buffer<int> out(2 * width);
  multicast_two_rows<<<2, width>>>(rows.map, out);
  EXPECT(out.at(width + 3) == width + 6);
}

PAIR_OF_BLOCKS multicast_to_one(MAP map, int* out) {
  __shared__ alignas(128) int tile[width];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) {
    mbarrier_init(&full, 1);
    mbarrier_arrive_expecting(&full, row_bytes);
  }
  cluster_sync();
  if (global_index() == 0) tma_multicast(tile, &map, 0, 0, &full, FAULTY ? 0b10 : 0b11);
  mbarrier_wait(&full, 0);  // fault: deadlock
  out[global_index()] = tile[threadIdx.x];
  cluster_sync();
}
CASE(multicast_mask_leaves_out_its_own_block) {
  Rows rows(1);
  Buffer<int> out(2 * width);
  multicast_to_one<<<2, width>>>(rows.map, out);
  EXPECT(out.at(3) == 3 && out.at(width + 3) == 3);
}
