constexpr int threads = 128;

template <class Combine>
__device__ float block_reduce(float value, float* scratch, Combine combine) {
  scratch[threadIdx.x] = value;
  __syncthreads();
  for (int half = threads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) scratch[threadIdx.x] = combine(scratch[threadIdx.x], scratch[threadIdx.x + half]);
    __syncthreads();
  }
  value = scratch[0];
  __syncthreads();
  return value;
}

// One block a row.
// warpgauge: --reference softmax_ref.py
__global__ void softmax(const float* in, float* out, int rows, int cols) {
  __shared__ float scratch[threads];
  const float* row = in + blockIdx.x * cols;
  float top = -INFINITY, sum = 0;
  for (int i = threadIdx.x; i < cols; i += threads) top = fmaxf(top, row[i]);
  top = block_reduce(top, scratch, [](float a, float b) { return fmaxf(a, b); });
  for (int i = threadIdx.x; i < cols; i += threads) sum += expf(row[i] - top);
  sum = block_reduce(sum, scratch, [](float a, float b) { return a + b; });
  for (int i = threadIdx.x; i < cols; i += threads) out[blockIdx.x * cols + i] = expf(row[i] - top) / sum;
}
