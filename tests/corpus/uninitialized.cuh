#pragma once

__global__ void accumulate_rows(const float* in, float* out, int columns) {
  float sum = 0;
  for (int k = 0; k < columns; ++k) sum += in[threadIdx.x * columns + k];
#if FAULTY
  out[threadIdx.x] += sum;  // fault: uninitialized-read
#else
  out[threadIdx.x] = sum;
#endif
}
CASE(accumulating_into_fresh_memory) {
  Buffer<float> in(32 * 5, 1), out(32);
  accumulate_rows<<<1, 32>>>(in, out, 5);
  EXPECT(out.at(7) == 5);
}

__global__ void square(const int* in, int* out) {
  const int value = in[threadIdx.x];  // fault: uninitialized-read
  out[threadIdx.x] = value * value;
}
CASE(copy_sized_in_elements) {
  Buffer<int> in(128), out(128);
  OK(cudaMemcpy(in, counting<int>(128).data(), FAULTY ? 128 : 128 * sizeof(int), cudaMemcpyHostToDevice));
  square<<<1, 128>>>(in, out);
  EXPECT(out.at(100) == 10000);
}

__global__ void count_positive(const int* in, int* count) {
  if (in[threadIdx.x] > 0) atomicAdd(count, 1);  // fault: uninitialized-read
}
CASE(counter_never_cleared) {
  Buffer<int> in(counting<int>(64)), count(1);
  if (!FAULTY) cudaMemset(count, 0, sizeof(int));
  count_positive<<<1, 64>>>(in, count);
  EXPECT(count.at(0) == 63);
}

__global__ void smooth_interior(const float* in, float* out, int n) {
  const int i = threadIdx.x;
  if (i > 0 && i < n - 1) {
    const float left = in[i - 1];  // fault: uninitialized-read
    out[i] = (left + in[i]) / 2;
  } else if (!FAULTY) {
    out[i] = in[i];
  }
}
CASE(boundary_missing_in_the_second_buffer) {
  Buffer<float> first(64, 1), second(64);
  smooth_interior<<<1, 64>>>(first, second, 64);
  smooth_interior<<<1, 64>>>(second, first, 64);
  EXPECT(first.at(1) == 1);
}

__global__ void read_snapshot(const int* snapshot, int* out) {
  out[threadIdx.x] = snapshot[threadIdx.x] + 1;  // fault: uninitialized-read
}
CASE(device_copy_of_unwritten_memory) {
  Buffer<int> state(32), snapshot(32), out(32);
  OK(cudaMemset(state, 0, FAULTY ? 64 : 128));
  OK(cudaMemcpy(snapshot, state, 128, cudaMemcpyDeviceToDevice));
  read_snapshot<<<1, 32>>>(snapshot, out);
  EXPECT(out.at(31) == 1);
}

__global__ void sum_partial_block(const int* in, int n, int* out) {
  __shared__ int partial[128];
#if FAULTY
  if (threadIdx.x < n) partial[threadIdx.x] = in[threadIdx.x];
#else
  partial[threadIdx.x] = threadIdx.x < n ? in[threadIdx.x] : 0;
#endif
  for (int stride = blockDim.x / 2; stride > 0; stride /= 2) {
    __syncthreads();
    if (threadIdx.x < stride) partial[threadIdx.x] += partial[threadIdx.x + stride];  // fault: uninitialized-read
  }
  if (threadIdx.x == 0) *out = partial[0];
}
CASE(reduction_tail_not_padded) {
  Buffer<int> in(100, 1), out(1);
  sum_partial_block<<<1, 128>>>(in, 100, out);
  EXPECT(out.at(0) == 100);
}

__global__ void shared_histogram(const int* in, int* out) {
  __shared__ int bins[256];
#if FAULTY
  bins[threadIdx.x] = 0;
#else
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) bins[bin] = 0;
#endif
  __syncthreads();
  atomicAdd(&bins[in[threadIdx.x] * 2], 1);  // fault: uninitialized-read
  __syncthreads();
  out[threadIdx.x] = bins[threadIdx.x];
}
CASE(more_bins_than_threads) {
  Buffer<int> in(counting<int>(128)), out(128);
  shared_histogram<<<1, 128>>>(in, out);
  EXPECT(out.at(126) == 1);
}

// Shared memory does not pass from one block to the next.
__global__ void scale_by_shared_factor(const float* factor, float* data) {
  __shared__ volatile float cached;
  if ((FAULTY ? global_index() : threadIdx.x) == 0) cached = *factor;
  __syncthreads();
  data[global_index()] *= cached;  // fault: uninitialized-read
}
CASE(shared_value_set_in_one_block_only) {
  Buffer<float> factor(1, 3), data(256, 1);
  scale_by_shared_factor<<<4, 64>>>(factor, data);
  EXPECT(data.at(255) == 3);
}
