// The access patterns of the H100's counter recording. Element (lane / group) * stride + offset is accessed.

struct Layout {
  int stride, group, offset;
  __device__ int at(unsigned lane) const { return lane / group * stride + offset; }
};

template <class T>
__device__ void access_shared(const T* in, T* out, Layout layout) {
  __shared__ T tile[32 * 33 + 1];
  tile[layout.at(threadIdx.x)] = in[threadIdx.x];
  __syncwarp();
  out[threadIdx.x] = tile[layout.at(31 - threadIdx.x)];
}

#define ACCESS_KERNELS(T)                                                                                \
  extern "C" __global__ void global_access_##T(const T* in, T* out, int stride, int group, int offset) { \
    const int i = Layout{stride, group, offset}.at(threadIdx.x);                                         \
    out[i] = in[i];                                                                                      \
  }                                                                                                      \
  extern "C" __global__ void shared_access_##T(const T* in, T* out, int stride, int group, int offset) { \
    access_shared(in, out, {stride, group, offset});                                                     \
  }
ACCESS_KERNELS(char)
ACCESS_KERNELS(short)
ACCESS_KERNELS(float)
ACCESS_KERNELS(double)
ACCESS_KERNELS(float4)

__device__ float two_products(const float* four) { return four[0] * four[1] + four[2] * four[3]; }

extern "C" __global__ void shared_neighbours(const float* in, float* out) {
  __shared__ __align__(16) float tile[128];
#pragma unroll
  for (int row = 0; row < 4; ++row) tile[32 * row + threadIdx.x] = in[32 * row + threadIdx.x];
  __syncwarp();
  out[threadIdx.x] = two_products(tile + 4 * threadIdx.x);
}

extern "C" __global__ void global_neighbours(const float* __restrict__ in, float* out) {
  out[threadIdx.x] = two_products(in + 4 * threadIdx.x);
}

extern "C" __global__ void matrix_load(const void*, unsigned* out, int pitch) {
  __shared__ uint4 rows[32 * 9];
  for (int i = threadIdx.x; i < 32 * pitch; i += 32) rows[i] = {threadIdx.x, 1, 2, 3};
  __syncwarp();
  uint4 got;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(got.x), "=r"(got.y), "=r"(got.z), "=r"(got.w)
               : "l"(__cvta_generic_to_shared(&rows[threadIdx.x * pitch]))
               : "memory");
  out[threadIdx.x] = got.x + got.y + got.z + got.w;
}

extern "C" __global__ void half_the_lanes(const float* in, float* out) {
  if (threadIdx.x % 2) out[threadIdx.x] = in[threadIdx.x];
}

extern "C" __global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {           // branches
    c[i] = a[i] + b[i];  // adds
  }
}
