// Prints a hash of each kernel's output, for the CPU engine and a GPU to agree on. It leaves out what cannot be held
// to the bit: approximate instructions, sums that tensor cores round, and the order of float atomics.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cstdint>
#include <cstdio>
#include <vector>

constexpr int blocks = 64, threads = 256, count = blocks * threads;
uint64_t *input, *output;

template <class Operation>
__global__ void apply(const uint64_t* in, uint64_t* out, Operation operation) {
  const int i = blockIdx.x * threads + threadIdx.x;
  out[i] = operation(in[i], in[(i + 1) % count], out);
}

template <class Operation>
void show(const char* name) {
  std::vector<uint64_t> host(count);
  cudaMemset(output, 0, 2 * count * sizeof(uint64_t));
  apply<<<blocks, threads>>>(input, output, Operation());
  uint64_t hash = 0;
  for (const uint64_t* half : {output, output + count}) {
    cudaMemcpy(host.data(), half, count * sizeof(uint64_t), cudaMemcpyDeviceToHost);
    for (const uint64_t word : host) hash = (hash ^ word ^ hash >> 29) * 0x100000001b3;
  }
  printf("output %s %016lx\n", name, hash);
}

__device__ float real(uint64_t bits) { return __uint_as_float(bits); }
__device__ uint64_t bits(float value) { return __float_as_uint(value); }
__device__ double wide(uint64_t bits) { return __longlong_as_double(bits & ~(1ULL << 62)); }
__device__ uint64_t bits(double value) { return __double_as_longlong(value); }

__device__ uint64_t block_scan(uint64_t value) {
  __shared__ uint64_t sums[threads];
  sums[threadIdx.x] = value;
  for (int step = 1; step < threads; step *= 2) {
    __syncthreads();
    if (threadIdx.x >= step) value += sums[threadIdx.x - step];
    __syncthreads();
    sums[threadIdx.x] = value;
  }
  return value;
}

__device__ __noinline__ uint64_t divisor(uint64_t a, uint64_t b) { return b == 0 ? a : divisor(b, a % b); }

/// Small whole numbers, whose products and sums are exact.
__device__ uint64_t tensor_product(uint64_t value) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half matrix[threads];
  __shared__ __align__(32) float product[threads];
  matrix[threadIdx.x] = __int2half_rn(static_cast<int>(value % 15) - 7);
  __syncthreads();
  if (threadIdx.x < 32) {
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 1);
    load_matrix_sync(left, matrix, 16);
    load_matrix_sync(right, matrix, 16);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(product, sum, 16, mem_row_major);
  }
  __syncthreads();
  return static_cast<int>(product[threadIdx.x]);
}

// clang-format off
#define OUTPUTS(X)                                                                                       \
  X(integers, a * b + __umul64hi(a, b) + a / (b >> 40 | 1) + int(a) % (int(b >> 48) | 1))                \
  X(bit_fields, __brevll(a) + __popcll(b) + __clzll(a >> b % 64) + __byte_perm(a, b, b >> 32 & 0x7777))  \
  X(float_sums, bits(__fadd_rn(real(a), real(b))) ^ bits(__fadd_rz(real(a), real(b))) << 32)             \
  X(float_products, bits(__fmul_ru(real(a), real(b))) ^ bits(__fmaf_rd(real(a), real(b), real(a >> 32))) << 32) \
  X(float_quotients, bits(__fdiv_rn(real(a), real(b))) ^ bits(__fsqrt_rn(real(a))) << 32)                \
  X(doubles, bits(__fma_rn(wide(a), wide(b), wide(a ^ b))) ^ bits(__dsqrt_ru(fabs(wide(a)))))            \
  X(conversions, __float2int_rn(real(a)) + __float2ull_rz(real(b)) + bits(__ll2float_rd(a)))             \
  X(halves, __half_as_ushort(__hfma(__ushort_as_half(a), __ushort_as_half(b), __float2half(real(b)))))   \
  X(bfloats, __bfloat16_as_ushort(__float2bfloat16_rz(real(a))))                                         \
  X(shuffles, __shfl_xor_sync(~0u, a, b % 32) + __shfl_up_sync(~0u, a, 3, 8))                            \
  X(votes, __ballot_sync(~0u, a % 3) + __match_any_sync(~0u, b % 4))                                     \
  X(atomics, (atomicAdd(reinterpret_cast<unsigned long long*>(out) + count + a % 100, b), 0))            \
  X(barriers, block_scan(a))                                                                             \
  X(recursion, divisor(a % 1000, b % 1000))                                                              \
  X(tensor_cores, tensor_product(a))

#define DEFINE(name, ...) \
  struct name { __device__ uint64_t operator()(uint64_t a, uint64_t b, uint64_t* out) const { return __VA_ARGS__; } };
#define SHOW(name, ...) show<name>(#name);
// clang-format on

OUTPUTS(DEFINE)

int main() {
  std::vector<uint64_t> host(count);
  uint64_t state = 1;
  for (uint64_t& word : host) {
    state = state * 6364136223846793005 + 1442695040888963407;
    word = state ^ state >> 33;
  }
  cudaMalloc(&input, count * sizeof(uint64_t));
  cudaMalloc(&output, 2 * count * sizeof(uint64_t));
  cudaMemcpy(input, host.data(), count * sizeof(uint64_t), cudaMemcpyHostToDevice);
  OUTPUTS(SHOW)
  cudaFree(input);
  cudaFree(output);
  return cudaGetLastError();
}
