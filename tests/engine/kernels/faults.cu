// Each kernel has one fault, which must be found at the line marked "here". Both buffers have 64 elements; `fresh`
// has never been written.

#include <cassert>

#define FAULTY(name) extern "C" __global__ void name(int* data, int* fresh)

FAULTY(past_the_end) { data[threadIdx.x + 1] = 1; }                            // here
FAULTY(before_the_start) { fresh[threadIdx.x] = data[int(threadIdx.x) - 1]; }  // here
FAULTY(inside_an_atomic) { atomicAdd(&data[threadIdx.x * 2], 1); }             // here
FAULTY(misaligned) { *reinterpret_cast<long long*>(data + 1) = 1; }            // here
FAULTY(fails_assert) { assert(threadIdx.x != 40); }                            // here

FAULTY(into_the_next_shared_array) {
  __shared__ int first[64], second[64];
  second[threadIdx.x] = 1;
  first[threadIdx.x + 1] = 2;  // here
  __syncthreads();
  data[threadIdx.x] = first[threadIdx.x] + second[63 - threadIdx.x];
}

FAULTY(past_a_local_array) {
  int local[8];
  for (int i = 0; i < 8; ++i) local[i] = data[i];
  fresh[threadIdx.x] = local[threadIdx.x % 9];  // here
}

FAULTY(after_free) {
  volatile int* mine = static_cast<int*>(malloc(4));
  free(const_cast<int*>(mine));
  *mine = 1;  // here
}

FAULTY(unwritten_global) {
  __shared__ int tile[64];
  tile[threadIdx.x] = fresh[threadIdx.x];  // here
  __syncthreads();
  data[threadIdx.x] = 2 * tile[63 - threadIdx.x];
}

FAULTY(unwritten_shared) {
  __shared__ int tile[64];
  if (threadIdx.x < 63) tile[threadIdx.x] = 1;
  __syncthreads();
  data[threadIdx.x] = tile[63 - threadIdx.x];  // here
}

FAULTY(missing_barrier) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  data[threadIdx.x] = tile[threadIdx.x ^ 32];  // here
}

FAULTY(warp_in_step) {
  __shared__ volatile int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x < 16) tile[threadIdx.x] += tile[threadIdx.x + 1];  // here
}

FAULTY(lost_update) { data[0] += threadIdx.x; }  // here

FAULTY(between_blocks) { data[threadIdx.x] = blockIdx.x; }  // here

FAULTY(block_scope_atomic) { atomicAdd_block(data, 1); }  // here

FAULTY(flag_without_fence) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 0) {
    data[1] = 7;
    atomicExch(data, 1);
  } else {
    while (atomicAdd(data, 0) == 0) {
    }
    fresh[0] = data[1];  // here
  }
}

FAULTY(different_locks) {
  if (threadIdx.x != 0) return;
  while (atomicCAS(&data[blockIdx.x], 0, 1) != 0) {
  }
  __threadfence();
  data[2] += 1;  // here
  __threadfence();
  atomicExch(&data[blockIdx.x], 0);
}

FAULTY(barrier_in_a_branch) {
  if (threadIdx.x < 16) __syncthreads();  // here
  data[threadIdx.x] = 1;
}

FAULTY(lane_outside_mask) { data[threadIdx.x] = __ballot_sync(0xffff, 1); }  // here

FAULTY(shuffle_from_an_exited_lane) {
  if (threadIdx.x >= 20) return;
  data[threadIdx.x] = __shfl_down_sync(0xffffffff, threadIdx.x, 1);  // here
}

FAULTY(lock_never_released) {
  while (atomicCAS(data, 0, 1) != 0) continue;  // here
}

FAULTY(never_ends) {
  for (volatile unsigned i = 1; i != 0;) i = i + 2;  // here
}

// Launched by their own tests.
FAULTY(reads) { fresh[0] = *data; }
__device__ __noinline__ int descend(volatile int* data) { return *data + descend(data) * *data; }
FAULTY(recurses_forever) { fresh[0] = descend(data); }
