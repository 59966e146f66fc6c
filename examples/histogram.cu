constexpr int bin_count = 256;

// warpgauge: --reference histogram_ref.cpp
__global__ void histogram(const unsigned char* data, unsigned* bins, int n) {
  __shared__ unsigned own[bin_count];
  for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x) own[bin] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) atomicAdd(&own[data[i]], 1);
  __syncthreads();
  for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x) atomicAdd(&bins[bin], own[bin]);
}
