// Kernels that lean on the toolkit's synchronization libraries, built for compute_80 and compute_90.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline_primitives.h>

namespace cg = cooperative_groups;

extern "C" __global__ void rotate_grid(int* from, int* to, int rounds) {
  const cg::grid_group grid = cg::this_grid();
  for (int round = 0; round < rounds; ++round) {
    to[grid.thread_rank()] = from[(grid.thread_rank() + 50) % grid.size()];
    grid.sync();
    from[grid.thread_rank()] = to[grid.thread_rank()];
    grid.sync();
  }
}

extern "C" __global__ void tile_sums(int* out) {
  const cg::thread_block block = cg::this_thread_block();
  const int small = cg::reduce(cg::tiled_partition<8>(block), int(threadIdx.x), cg::plus<int>());
  const int large = cg::reduce(cg::tiled_partition<64>(block), 1, cg::plus<int>());
  const int odd = threadIdx.x % 2 ? cg::reduce(cg::coalesced_threads(), 1, cg::plus<int>()) : 0;
  out[threadIdx.x] = small + 1000 * large + 100000 * odd;
}

extern "C" __global__ void copy_async(const int* in, int* out, bool waits) {
  __shared__ int tiles[2][64];
  for (int stage = 0; stage < 2; ++stage) {
    __pipeline_memcpy_async(&tiles[stage][threadIdx.x], &in[64 * stage + threadIdx.x], sizeof(int));
    __pipeline_commit();
  }
  __pipeline_wait_prior(1);
  if (waits) __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = tiles[0][63 - threadIdx.x] + tiles[1][threadIdx.x];
}

// The second warp produces, and the first consumes.
extern "C" __global__ void hand_over(int* out, int rounds) {
  __shared__ __mbarrier_t barrier;
  __shared__ int slots[32];
  if (threadIdx.x == 0) __mbarrier_init(&barrier, 64);
  __syncthreads();
  const auto meet = [&] {
    const __mbarrier_token_t token = __mbarrier_arrive(&barrier);
    while (!__mbarrier_test_wait(&barrier, token)) {
    }
  };
  for (int round = 1; round <= rounds; ++round) {
    if (threadIdx.x >= 32) slots[threadIdx.x - 32] = round;
    meet();
    if (threadIdx.x < 32) out[threadIdx.x] += slots[31 - threadIdx.x];
    meet();
  }
}
