#pragma once

__global__ void add_block_totals(const int* in, int* total) {
  const int sum = __reduce_add_sync(~0U, in[global_index()]);
  if (threadIdx.x != 0) return;
#if FAULTY
  *total += sum;  // fault: race
#else
  atomicAdd(total, sum);
#endif
}
CASE(blocks_add_without_an_atomic) {
  Buffer<int> in(256, 1), total(1, 0);
  add_block_totals<<<8, 32>>>(in, total);
  EXPECT(total.at(0) == 256);
}

__global__ void shift_left(const int* in, int* out, int n) {
  const int i = global_index();
  const int next = in[(i + 1) % n];  // fault: race
  __syncthreads();
  out[i] = next;  // fault: race
}
CASE(block_barrier_taken_for_a_grid_barrier) {
  Buffer<int> data(counting<int>(256)), shifted(256);
  shift_left<<<4, 64>>>(data, FAULTY ? data : shifted, 256);
  EXPECT(shifted.at(63) == 64);
}

__global__ void tree_sum_in_global(int* data) {
  for (int stride = blockDim.x / 2; stride > 0; stride /= 2) {
    if (threadIdx.x < stride) data[threadIdx.x] += data[threadIdx.x + stride];  // fault: race
    if (!FAULTY) __syncthreads();
  }
}
CASE(global_reduction_within_a_block) {
  Buffer<int> data(256, 1);
  tree_sum_in_global<<<1, 256>>>(data);
  EXPECT(data.at(0) == 256);
}

__global__ void write_indices(int* out) {
  out[FAULTY ? threadIdx.x : global_index()] = global_index();  // fault: race
}
CASE(block_offset_forgotten) {
  Buffer<int> out(256);
  write_indices<<<4, 64>>>(out);
  EXPECT(out.at(255) == 255);
}

__global__ void scatter_add(const int* targets, float* out) {
#if FAULTY
  out[targets[threadIdx.x]] += threadIdx.x;  // fault: race
#else
  atomicAdd(&out[targets[threadIdx.x]], threadIdx.x);
#endif
}
CASE(scatter_with_a_repeated_index) {
  Buffer<int> targets({0, 1, 2, 1});
  Buffer<float> out(3, 0);
  scatter_add<<<1, 4>>>(targets, out);
  EXPECT(out.at(1) == 4);
}

__global__ void last_block_sums(int* partial, unsigned* finished, int* total) {
  partial[blockIdx.x] = blockIdx.x;  // fault: race
  if (!FAULTY) __threadfence();
  if (atomicAdd(finished, 1) != gridDim.x - 1) return;
  if (!FAULTY) __threadfence();
  int sum = 0;
  for (int block = 0; block < gridDim.x; ++block) sum += partial[block];  // fault: race
  *total = sum;
}
CASE(last_block_without_a_fence) {
  Buffer<int> partial(8, 0), total(1);
  Buffer<unsigned> finished(1, 0);
  last_block_sums<<<8, 1>>>(partial, finished, total);
  EXPECT(total.at(0) == 28);
}

__global__ void locked_increment(int* lock, int* counter) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
#if FAULTY
  __threadfence_block();
  *counter += 1;  // fault: race
  __threadfence_block();
#else
  __threadfence();
  *counter += 1;
  __threadfence();
#endif
  atomicExch(lock, 0);
}
CASE(lock_fenced_for_one_block_only) {
  Buffer<int> lock(1, 0), counter(1, 0);
  locked_increment<<<6, 1>>>(lock, counter);
  EXPECT(counter.at(0) == 6);
}

__global__ void clear_then_count(int* count) {
  if (FAULTY && global_index() == 0) *count = 0;  // fault: race
  __syncthreads();
  atomicAdd(count, 1);  // fault: race
}
CASE(output_cleared_inside_the_kernel) {
  Buffer<int> count(1, 0);
  clear_then_count<<<4, 32>>>(count);
  EXPECT(count.at(0) == 128);
}

__global__ void compact_even(const int* in, int* count, int* out) {
  const int value = in[global_index()];
  if (value % 2 != 0) return;
#if FAULTY
  atomicAdd(count, 1);      // fault: race
  const int slot = *count;  // fault: race
#else
  const int slot = atomicAdd(count, 1);
#endif
  out[slot] = value;
}
CASE(slot_read_back_after_the_atomic) {
  Buffer<int> in(counting<int>(128)), count(1, 0), out(128);
  compact_even<<<2, 64>>>(in, count, out);
  EXPECT(count.at(0) == 64);
}
