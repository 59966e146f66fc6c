#pragma once

__global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = global_index();
#if FAULTY
  if (i > n) return;
#else
  if (i >= n) return;
#endif
  y[i] += a * x[i];  // fault: out-of-bounds
}
CASE(guard_off_by_one) {
  Buffer<float> x(1000, 2), y(1000, 1);
  saxpy<<<4, 256>>>(3, x, y, 1000);
  EXPECT(y.at(999) == 7);
}

__global__ void backward_difference(const int* in, int* out, int n) {
  const int i = global_index();
  if (i >= n) return;
#if FAULTY
  out[i] = in[i] - in[i - 1];  // fault: out-of-bounds
#else
  out[i] = in[i] - (i > 0 ? in[i - 1] : 0);
#endif
}
CASE(stencil_before_the_start) {
  Buffer<int> in(counting<int>(300)), out(300);
  backward_difference<<<3, 128>>>(in, out, 300);
  EXPECT(out.at(299) == 1);
}

__global__ void transpose_rectangle(const int* in, int* out, int rows, int columns) {
  const int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
  if (row >= rows || column >= columns) return;
#if FAULTY
  out[column * columns + row] = in[row * columns + column];  // fault: out-of-bounds
#else
  out[column * rows + row] = in[row * columns + column];
#endif
}
CASE(wrong_leading_dimension) {
  Buffer<int> in(counting<int>(20 * 48)), out(20 * 48);
  transpose_rectangle<<<dim3(3, 2), dim3(16, 16)>>>(in, out, 20, 48);
  EXPECT(out.at(1) == 48);
}

__global__ void scale_by_fours(float4* data, int n) {
  const int i = global_index();
#if FAULTY
  if (i * 4 >= n) return;
#else
  if (i * 4 + 4 > n) {
    for (int k = i * 4; k < n; ++k) reinterpret_cast<float*>(data)[k] *= 2;
    return;
  }
#endif
  const float4 v = data[i];  // fault: out-of-bounds
  data[i] = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
}
CASE(vector_load_over_the_tail) {
  Buffer<float> data(250, 1);
  scale_by_fours<<<1, 64>>>(reinterpret_cast<float4*>(data.data()), 250);
  EXPECT(data.at(249) == 2);
}

__global__ void count_bytes(const signed char* text, int n, unsigned* bins) {
  const int i = global_index();
  if (i >= n) return;
#if FAULTY
  atomicAdd(&bins[text[i]], 1);  // fault: out-of-bounds
#else
  atomicAdd(&bins[static_cast<unsigned char>(text[i])], 1);
#endif
}
CASE(histogram_of_signed_bytes) {
  Buffer<signed char> text(counting<signed char>(512));
  Buffer<unsigned> bins(256, 0);
  count_bytes<<<2, 256>>>(text, 512, bins);
  EXPECT(bins.at(200) == 2);
}

__global__ void embed(const int* tokens, const float* table, float* out, int width) {
  const int token = tokens[blockIdx.x];
#if FAULTY
  out[global_index()] = table[token * width + threadIdx.x];  // fault: out-of-bounds
#else
  out[global_index()] = token < 0 ? 0 : table[token * width + threadIdx.x];
#endif
}
CASE(padding_token_as_an_index) {
  Buffer<int> tokens({3, 0, -1});
  Buffer<float> table(counting<float>(4 * 32)), out(3 * 32);
  embed<<<3, 32>>>(tokens, table, out, 32);
  EXPECT(out.at(0) == 96);
}

__global__ void fill_pitched(float* image, size_t pitch) {
#if FAULTY
  float* row = image + blockIdx.x * pitch;
#else
  float* row = reinterpret_cast<float*>(reinterpret_cast<char*>(image) + blockIdx.x * pitch);
#endif
  row[threadIdx.x] = 1;  // fault: out-of-bounds
}
CASE(pitch_taken_as_elements) {
  float* image;
  size_t pitch;
  OK(cudaMallocPitch(&image, &pitch, 100 * sizeof(float), 8));
  fill_pitched<<<8, 100>>>(image, pitch);
  OK(cudaFree(image));
}

__global__ void sum_pairs(const int* in, int* out) {
#if FAULTY
  const int2 pair = reinterpret_cast<const int2*>(in)[threadIdx.x];  // fault: misaligned
#else
  const int2 pair = make_int2(in[2 * threadIdx.x], in[2 * threadIdx.x + 1]);
#endif
  out[threadIdx.x] = pair.x + pair.y;
}
CASE(vector_load_from_an_odd_offset) {
  Buffer<int> in(counting<int>(65)), out(32);
  sum_pairs<<<1, 32>>>(in + 1, out);
  EXPECT(out.at(31) == 127);
}

__constant__ float filter_taps[5] = {1, 2, 3, 2, 1};
__global__ void filter(const float* in, float* out, int taps) {
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < taps + FAULTY; ++k) {
    const float weight = filter_taps[k];  // fault: out-of-bounds
    sum += weight * in[threadIdx.x + k];
  }
  out[threadIdx.x] = sum;
}
CASE(past_a_constant_table) {
  Buffer<float> in(64, 1), out(32);
  filter<<<1, 32>>>(in, out, 5);
  EXPECT(out.at(0) == 9);
}

__global__ void negate(const int* in, int* out) {
  const int value = in[threadIdx.x];  // fault: out-of-bounds
  out[threadIdx.x] = -value;
}
CASE(host_pointer_in_a_kernel) {
  const std::vector<int> host = counting<int>(32);
  Buffer<int> in(host), out(32);
  negate<<<1, 32>>>(FAULTY ? host.data() : in.data(), out);
  EXPECT(out.at(5) == -5);
}
