// CUB, Thrust, cooperative groups and hand-written synchronization. Each case must pass with every check on and no
// finding. Usage: libraries CASE

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>

#include <algorithm>
#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <numeric>

#include "cases.cuh"

namespace cg = cooperative_groups;

std::vector<int> shuffled(size_t count) {
  std::vector<int> values(count);
  unsigned state = 1;
  for (int& value : values) value = (state = state * 1664525 + 1013904223) >> 22;
  return values;
}

std::vector<int> running_sums(std::vector<int> values) {
  std::partial_sum(values.begin(), values.end(), values.begin());
  return values;
}

/// Calls a CUB algorithm once for the size of its scratch memory, and once to run.
template <class Algorithm>
void with_scratch(Algorithm algorithm) {
  size_t bytes = 0;
  OK(algorithm(nullptr, bytes));
  OK(algorithm(Buffer<char>(bytes).data(), bytes));
}

CASE(cub_scan) {
  const std::vector<int> values = shuffled(100003);
  Buffer<int> in(values), out(values.size());
  with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, in.data(), out.data(), 100003);
  });
  EXPECT(out.read() == running_sums(values));
}

CASE(cub_histogram) {
  const std::vector<int> values = shuffled(30001);
  std::vector<int> expected(16);
  for (const int value : values) ++expected[value / 64];
  Buffer<int> in(values), bins(16);
  with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, in.data(), bins.data(), 17, 0, 1024, 30001);
  });
  EXPECT(bins.read() == expected);
}

__global__ void sort_block(int* values) {
  using Sort = cub::BlockRadixSort<int, 128, 2>;
  __shared__ Sort::TempStorage scratch;
  int keys[] = {values[2 * threadIdx.x], values[2 * threadIdx.x + 1]};
  Sort(scratch).Sort(keys);
  values[2 * threadIdx.x] = keys[0];
  values[2 * threadIdx.x + 1] = keys[1];
}

CASE(cub_block_sort) {
  std::vector<int> values = shuffled(256);
  Buffer<int> data(values);
  sort_block<<<1, 128>>>(data);
  std::sort(values.begin(), values.end());
  EXPECT(data.read() == values);
}

CASE(thrust_sort) {
  std::vector<int> values = shuffled(50000), sorted(values.size());
  thrust::device_vector<int> data(values.begin(), values.end());
  thrust::sort(data.begin(), data.end());
  thrust::copy(data.begin(), data.end(), sorted.begin());
  std::sort(values.begin(), values.end());
  EXPECT(sorted == values);
}

struct IsOdd {
  __device__ bool operator()(int value) const { return value % 2 != 0; }
};

CASE(thrust_select_and_reduce) {
  thrust::device_vector<int> numbers(20000), odd(numbers.size());
  thrust::sequence(numbers.begin(), numbers.end());
  const auto end = thrust::copy_if(numbers.begin(), numbers.end(), odd.begin(), IsOdd());
  EXPECT(end - odd.begin() == 10000 && thrust::reduce(odd.begin(), end) == 10000 * 10000);
}

__global__ void rotate_grid(int* values, int steps) {
  const cg::grid_group grid = cg::this_grid();
  for (int step = 0; step < steps; ++step) {
    const int next = values[(grid.thread_rank() + 1) % grid.size()];
    grid.sync();
    values[grid.thread_rank()] = next;
    grid.sync();
  }
}

CASE(grid_sync) {
  Buffer<int> data(counting<int>(40 * 64));
  int* values = data;
  int steps = 3;
  void* arguments[] = {&values, &steps};
  OK(cudaLaunchCooperativeKernel(rotate_grid, 40, 64, arguments));
  std::vector<int> expected = counting<int>(40 * 64);
  std::rotate(expected.begin(), expected.begin() + steps, expected.end());
  EXPECT(data.read() == expected);
}

__global__ void use_groups(const int* in, int* out) {
  __shared__ int staged[128];
  const cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, staged, in, sizeof staged);
  cg::wait(block);
  const int value = staged[127 - threadIdx.x];
  out[threadIdx.x] = cg::inclusive_scan(cg::tiled_partition<8>(block), value);
  out[128 + threadIdx.x] = cg::reduce(cg::tiled_partition<64>(block), value, cg::plus<int>());
  const auto same_parity = cg::binary_partition(cg::tiled_partition<32>(block), value % 2 == 0);
  out[256 + threadIdx.x] = cg::reduce(same_parity, value, cg::greater<int>());
}

CASE(tiles_and_partitions) {
  Buffer<int> in(counting<int>(128)), out(3 * 128);
  use_groups<<<1, 128>>>(in, out);
  EXPECT(out.at(9) == 119 + 118 && out.at(128 + 64) == 63 * 64 / 2 && out.at(256 + 33) == 94);
}

__global__ void pass_through_barrier(const int* in, int* out) {
  using Barrier = cuda::barrier<cuda::thread_scope_block>;
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ Barrier barrier;
  __shared__ int staged[96];
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  int sum = 0;
  for (int round = 0; round < 3; ++round) {
    cuda::memcpy_async(staged + threadIdx.x, in + round * 96 + threadIdx.x, sizeof(int), barrier);
    barrier.arrive_and_wait();
    sum += staged[95 - threadIdx.x];
    barrier.arrive_and_wait();
  }
  out[threadIdx.x] = sum;
}

CASE(arrive_and_wait_barrier) {
  Buffer<int> in(counting<int>(3 * 96)), out(96);
  pass_through_barrier<<<1, 96>>>(in, out);
  EXPECT(out.at(95) == 96 + 192);
}

__global__ void count_under_lock(int* lock, int* counter) {
  while (atomicCAS(lock, 0, 1) != 0) continue;
  __threadfence();
  *counter += 1;
  __threadfence();
  atomicExch(lock, 0);
}

CASE(spin_lock_inside_a_warp) {
  Buffer<int> lock(1, 0), counter(1, 0);
  count_under_lock<<<3, 64>>>(lock, counter);
  EXPECT(counter.at(0) == 192);
}

enum TileState { pending, has_own_sum, has_prefix };

/// Each block publishes its own sum at once, and its prefix as soon as it has looked back far enough.
__global__ void look_back_scan(int* values, int* states, int* own_sums, int* prefixes) {
  __shared__ int before;
  const auto state_of = [&](int tile) { return cuda::atomic_ref<int, cuda::thread_scope_device>(states[tile]); };
  const int sum = cg::inclusive_scan(cg::tiled_partition<32>(cg::this_thread_block()), values[global_index()]);
  if (threadIdx.x == 31) {
    own_sums[blockIdx.x] = sum;
    state_of(blockIdx.x).store(has_own_sum, cuda::memory_order_release);
    int total = 0;
    for (int tile = static_cast<int>(blockIdx.x) - 1, state = pending; tile >= 0 && state != has_prefix; --tile) {
      while ((state = state_of(tile).load(cuda::memory_order_acquire)) == pending) continue;
      total += state == has_prefix ? prefixes[tile] : own_sums[tile];
    }
    prefixes[blockIdx.x] = total + sum;
    state_of(blockIdx.x).store(has_prefix, cuda::memory_order_release);
    before = total;
  }
  __syncthreads();
  values[global_index()] = before + sum;
}

CASE(hand_written_look_back_scan) {
  const std::vector<int> values = shuffled(200 * 32);
  Buffer<int> data(values), states(200, pending), own_sums(200), prefixes(200);
  look_back_scan<<<200, 32>>>(data, states, own_sums, prefixes);
  EXPECT(data.read() == running_sums(values));
}
