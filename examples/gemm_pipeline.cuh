#pragma once

// What hopper_gemm.cu and blackwell_gemm.cu share: a ring of shared-memory stages that TMA fills, and a host program
// that checks C = A * B^T. A and B are row-major bf16 matrices with K columns, and C is a row-major float matrix.

#include <cstring>
#include <random>
#include <vector>

#include "async_ptx.cuh"

constexpr int tile_m = 128, tile_n = 128, tile_k = 64, stages = 3;

struct Pipeline {
  struct alignas(1024) Stage {
    Bf16Bits a[tile_m][tile_k], b[tile_n][tile_k];
  } tiles[stages];
  uint64_t full[stages];   ///< Completes when TMA has filled a stage.
  uint64_t empty[stages];  ///< Completes when every consumer has finished with a stage.

  __device__ void init(int consumers) {
    for (int stage = 0; stage < stages; ++stage) {
      mbarrier_init(&full[stage], 1);
      mbarrier_init(&empty[stage], consumers);
    }
  }

  /// One thread runs this, and stays up to `stages` steps ahead of the consumers.
  __device__ void produce(const CUtensorMap* a, const CUtensorMap* b, int steps) {
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      const int stage = step % stages;
      mbarrier_wait(&empty[stage], (step / stages + 1) % 2);
      mbarrier_arrive_expecting(&full[stage], sizeof(Stage));
      tma_load(tiles[stage].a, a, step * tile_k, blockIdx.y * tile_m, &full[stage]);
      tma_load(tiles[stage].b, b, step * tile_k, blockIdx.x * tile_n, &full[stage]);
    }
  }
};

/// Usage: PROGRAM [M [N [K]]]. M and N are multiples of 128, K is a multiple of 64, and a missing size repeats the one
/// before it.
class GemmProblem {
 public:
  GemmProblem(int argc, char** argv)
      : m(argc > 1 ? std::atoi(argv[1]) : 256),
        n(argc > 2 ? std::atoi(argv[2]) : m),
        k(argc > 3 ? std::atoi(argv[3]) : n) {
    if (m <= 0 || n <= 0 || k <= 0 || m % tile_m != 0 || n % tile_n != 0 || k % tile_k != 0) {
      std::fputs("M and N must be multiples of 128, and K a multiple of 64\n", stderr);
      std::exit(2);
    }
    a_ = upload_random(host_a_, size_t{m} * k);
    b_ = upload_random(host_b_, size_t{n} * k);
    cudaMalloc(&c, sizeof(float) * m * n);
  }
  GemmProblem(const GemmProblem&) = delete;
  ~GemmProblem() {
    for (void* buffer : std::initializer_list<void*>{a_, b_, c}) cudaFree(buffer);
  }

  dim3 grid() const { return {n / tile_n, m / tile_m}; }
  CUtensorMap a_map() const { return make_tensor_map(a_, {m, k}, {tile_m, tile_k}, CU_TENSOR_MAP_SWIZZLE_128B); }
  CUtensorMap b_map() const { return make_tensor_map(b_, {n, k}, {tile_n, tile_k}, CU_TENSOR_MAP_SWIZZLE_128B); }

  /// Returns the program's exit status. It compares C * x with A * (B^T * x) for a random x, which takes far less time
  /// than the product itself. The inputs are multiples of 1/16, so every sum is exact.
  int check() {
    std::vector<float> product(size_t{m} * n);
    if (const cudaError_t error = cudaMemcpy(product.data(), c, sizeof(float) * m * n, cudaMemcpyDeviceToHost)) {
      std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
      return 1;
    }
    std::vector<double> x(n), bx(k);
    for (size_t j = 0; j < n; ++j) {
      x[j] = 1 + random_() % 1024;
      for (size_t i = 0; i < k; ++i) bx[i] += host_b_[j * k + i] * x[j];
    }
    for (size_t row = 0; row < m; ++row) {
      double difference = 0;
      for (size_t j = 0; j < n; ++j) difference += product[row * n + j] * x[j];
      for (size_t i = 0; i < k; ++i) difference -= host_a_[row * k + i] * bx[i];
      if (difference == 0) continue;
      std::fprintf(stderr, "row %zu of the product is wrong\n", row);
      return 1;
    }
    std::printf("the product of %u x %u x %u is right\n", m, n, k);
    return 0;
  }

  const uint32_t m, n, k;
  float* c = nullptr;

 private:
  Bf16Bits* upload_random(std::vector<float>& values, size_t count) {
    values.resize(count);
    std::vector<Bf16Bits> halves(count);
    for (size_t i = 0; i < count; ++i) {
      values[i] = (static_cast<int>(random_() % 33) - 16) / 16.0f;
      std::memcpy(&halves[i], reinterpret_cast<char*>(&values[i]) + 2, 2);
    }
    Bf16Bits* data = nullptr;
    cudaMalloc(&data, 2 * count);
    cudaMemcpy(data, halves.data(), 2 * count, cudaMemcpyHostToDevice);
    return data;
  }

  std::minstd_rand random_;
  std::vector<float> host_a_, host_b_;
  Bf16Bits *a_ = nullptr, *b_ = nullptr;
};
