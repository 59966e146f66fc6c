#pragma once

__global__ void blur_with_halo(const float* in, float* out) {
  __shared__ float tile[FAULTY ? 65 : 66];
  for (int i = threadIdx.x; i < 65; i += 64) tile[i] = in[i];
  if (!FAULTY && threadIdx.x == 0) tile[65] = in[65];
  __syncthreads();
  const float right = tile[threadIdx.x + 2];  // fault: out-of-bounds
  out[threadIdx.x] = tile[threadIdx.x] + tile[threadIdx.x + 1] + right;
}
CASE(halo_on_one_side_only) {
  Buffer<float> in(66, 1), out(64);
  blur_with_halo<<<1, 64>>>(in, out);
  EXPECT(out.at(63) == 3);
}

__global__ void reverse_dynamic(double* data) {
  extern __shared__ double staged[];
  staged[threadIdx.x] = data[threadIdx.x];  // fault: out-of-bounds
  __syncthreads();
  data[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}
CASE(dynamic_shared_sized_in_elements) {
  Buffer<double> data(counting<double>(128));
  reverse_dynamic<<<1, 128, FAULTY ? 128 : 128 * sizeof(double)>>>(data);
  EXPECT(data.at(0) == 127);
}

__global__ void count_warps(int* out) {
  __shared__ int per_warp[FAULTY ? 8 : 32];
  if (threadIdx.x % 32 == 0) per_warp[threadIdx.x / 32] = 1;  // fault: out-of-bounds
  __syncthreads();
  if (threadIdx.x != 0) return;
  int total = 0;
  for (int warp = 0; warp < blockDim.x / 32; ++warp) total += per_warp[warp];
  *out = total;
}
CASE(block_larger_than_its_scratch) {
  Buffer<int> out(1);
  count_warps<<<1, 512>>>(out);
  EXPECT(out.at(0) == 16);
}

// The overflow lands in the next shared array, where the hardware sees nothing wrong.
__global__ void bucket_totals(const int* in, int* out) {
  __shared__ int counts[10], sums[16];
  if (threadIdx.x < 10) counts[threadIdx.x] = 0;
  if (threadIdx.x < 16) sums[threadIdx.x] = 0;
  __syncthreads();
  const int percent = in[threadIdx.x];
  const int bucket = FAULTY ? percent / 10 : min(percent / 10, 9);
  atomicAdd(&counts[bucket], 1);  // fault: out-of-bounds
  atomicAdd(&sums[bucket], percent);
  __syncthreads();
  if (threadIdx.x < 10) out[threadIdx.x] = sums[threadIdx.x] / counts[threadIdx.x];
}
CASE(overflow_into_the_next_shared_array) {
  Buffer<int> in(counting<int>(101)), out(10);
  bucket_totals<<<1, 101>>>(in, out);
  EXPECT(out.at(9) == 95);
}

__global__ void reverse_digits(const unsigned* in, unsigned* out) {
  unsigned digits[FAULTY ? 8 : 10];
  int count = 0;
  for (unsigned rest = in [threadIdx.x]; rest != 0; rest /= 10) {
    digits[count++] = rest % 10;  // fault: out-of-bounds
  }
  unsigned reversed = 0;
  for (int i = 0; i < count; ++i) reversed = reversed * 10 + digits[i];
  out[threadIdx.x] = reversed;
}
CASE(local_array_too_short) {
  Buffer<unsigned> in({12, 1234567891}), out(2);
  reverse_digits<<<1, 2>>>(in, out);
  EXPECT(out.at(1) == 1987654321);
}

__global__ void match_brackets(const char* text, int n, int* partner) {
  int stack[16], depth = 0;
  for (int i = 0; i < n; ++i) {
    partner[i] = -1;
    if (text[i] == '(') {
      stack[depth++] = i;
    } else if (FAULTY || depth > 0) {
      partner[i] = stack[--depth];  // fault: out-of-bounds
    }
  }
}
CASE(pop_from_an_empty_local_stack) {
  Buffer<char> text({'(', '(', ')', ')', ')'});
  Buffer<int> partner(5);
  match_brackets<<<1, 1>>>(text, 5, partner);
  EXPECT(partner.at(3) == 0);
}

__global__ void carve_shared(int flags_count, double* out) {
  extern __shared__ __align__(8) char arena[];
  const int offset = FAULTY ? flags_count : (flags_count + 7) / 8 * 8;
  double* values = reinterpret_cast<double*>(arena + offset);
  values[threadIdx.x] = threadIdx.x;  // fault: misaligned
  __syncthreads();
  out[threadIdx.x] = values[31 - threadIdx.x];
}
CASE(shared_arena_without_padding) {
  Buffer<double> out(32);
  carve_shared<<<1, 32, 512>>>(12, out);
  EXPECT(out.at(0) == 31);
}
