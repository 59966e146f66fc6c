#pragma once

#include <cassert>

__global__ void barrier_in_each_branch(int* data) {
  __shared__ int staged[64];
#if FAULTY
  if (threadIdx.x % 2 == 0) {
    staged[threadIdx.x] = data[threadIdx.x];
    __syncthreads();  // fault: barrier-divergence
    data[threadIdx.x] = staged[threadIdx.x + 1];
  } else {
    staged[threadIdx.x] = -data[threadIdx.x];
    __syncthreads();  // fault: barrier-divergence
  }
#else
  staged[threadIdx.x] = threadIdx.x % 2 == 0 ? data[threadIdx.x] : -data[threadIdx.x];
  __syncthreads();
  if (threadIdx.x % 2 == 0) data[threadIdx.x] = staged[threadIdx.x + 1];
#endif
}
CASE(barriers_in_both_branches) {
  Buffer<int> data(counting<int>(64));
  barrier_in_each_branch<<<1, 64>>>(data);
  EXPECT(data.at(2) == -3);
}

__global__ void barrier_under_the_guard(const int* in, int* out) {
  __shared__ int partial[64];
  partial[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  for (int stride = blockDim.x / 2; stride > 0; stride /= 2) {
    if (threadIdx.x < stride) {
      partial[threadIdx.x] += partial[threadIdx.x + stride];
      if (FAULTY) __syncthreads();  // fault: barrier-divergence
    }
    if (!FAULTY) __syncthreads();
  }
  __syncthreads();  // fault: barrier-divergence
  out[threadIdx.x] = partial[0];
}
CASE(barrier_inside_a_reduction_guard) {
  Buffer<int> in(64, 1), out(64);
  barrier_under_the_guard<<<1, 64>>>(in, out);
  EXPECT(out.at(63) == 64);
}

__global__ void uneven_trip_count(const int* in, int n, int* out) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
#pragma unroll 1
  for (int i = threadIdx.x; (FAULTY ? i : i - threadIdx.x) < n; i += blockDim.x) {
    if (i < n) atomicAdd(&total, in[i]);
    __syncthreads();  // fault: barrier-divergence
  }
  __syncthreads();  // fault: barrier-divergence
  out[threadIdx.x] = total;
}
CASE(barrier_in_a_loop_of_uneven_length) {
  Buffer<int> in(100, 1), out(64);
  uneven_trip_count<<<1, 64>>>(in, 100, out);
  EXPECT(out.at(0) == 100);
}

__global__ void broadcast_in_half_a_warp(int* data) {
  const unsigned mask = FAULTY ? 0xffU : 0xffffU;
  if (threadIdx.x < 16) data[threadIdx.x] = __shfl_sync(mask, data[threadIdx.x], 3);  // fault: barrier-divergence
}
CASE(lane_missing_from_its_own_mask) {
  Buffer<int> data(counting<int>(32));
  broadcast_in_half_a_warp<<<1, 32>>>(data);
  EXPECT(data.at(15) == 3);
}

__global__ void sum_short_row(const int* in, int n, int* out) {
  const unsigned mask = FAULTY ? __ballot_sync(~0U, threadIdx.x < n) : ~0U;
  if (FAULTY && threadIdx.x >= n) return;
  int sum = threadIdx.x < n ? in[threadIdx.x] : 0;
  for (int distance = 16; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(mask, sum, distance);  // fault: barrier-divergence
  }
  if (threadIdx.x == 0) *out = sum;
}
CASE(shuffle_from_a_lane_outside_the_mask) {
  Buffer<int> in(20, 1), out(1);
  sum_short_row<<<1, 32>>>(in, 20, out);
  EXPECT(out.at(0) == 20);
}

__global__ void vote_in_a_branch(const int* in, unsigned* out) {
  __shared__ unsigned votes;
  if (threadIdx.x < 16) {
    const unsigned odd = __ballot_sync(FAULTY ? ~0U : 0xffffU, in[threadIdx.x] % 2);  // fault: barrier-divergence
    if (threadIdx.x == 0) votes = odd;
  }
  __syncthreads();
  out[threadIdx.x] = votes;
}
CASE(full_mask_in_a_divergent_branch) {
  Buffer<int> in(counting<int>(32));
  Buffer<unsigned> out(32);
  vote_in_a_branch<<<1, 32>>>(in, out);
  EXPECT(out.at(31) == 0xaaaa);
}

__global__ void lock_kept_on_early_return(int* lock, int* stock) {
  while (atomicCAS(lock, 0, 1) != 0) continue;  // fault: deadlock
  __threadfence();
  if (FAULTY && *stock == 0) return;
  if (*stock > 0) --*stock;
  __threadfence();
  atomicExch(lock, 0);
}
CASE(lock_never_released) {
  Buffer<int> lock(1, 0), stock(1, 3);
  lock_kept_on_early_return<<<1, 8>>>(lock, stock);
  EXPECT(stock.at(0) == 0);
}

__global__ void wait_for_all_blocks(unsigned* arrived) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    const unsigned expected = FAULTY ? gridDim.x * blockDim.x : gridDim.x;
    while (atomicAdd(arrived, 0) < expected) continue;  // fault: deadlock
  }
  __syncthreads();
}
CASE(grid_barrier_counts_threads) {
  Buffer<unsigned> arrived(1, 0);
  wait_for_all_blocks<<<4, 32>>>(arrived);
  EXPECT(arrived.at(0) == 4);
}

__global__ void producer_and_consumer(int* out) {
  __shared__ int message;
  if (threadIdx.x == 0) message = 7;
  __syncwarp();
  if (threadIdx.x < 32) {
    asm volatile("bar.arrive 1, %0;" ::"n"(FAULTY ? 96 : 64) : "memory");
  } else {
    asm volatile("bar.sync 1, %0;" ::"n"(FAULTY ? 96 : 64) : "memory");  // fault: deadlock
    out[threadIdx.x - 32] = message;
  }
}
CASE(named_barrier_expects_too_many) {
  Buffer<int> out(32);
  producer_and_consumer<<<1, 64>>>(out);
  EXPECT(out.at(31) == 7);
}

__global__ void require_sorted(const int* keys, int n) {
  if (threadIdx.x + 1 < n) assert(keys[threadIdx.x] <= keys[threadIdx.x + 1]);  // fault: assertion
}
CASE(failed_assertion) {
  Buffer<int> keys({1, 2, FAULTY ? 9 : 3, 4});
  require_sorted<<<1, 32>>>(keys, 4);
}
