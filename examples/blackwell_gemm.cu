// A pipelined, warp-specialized bf16 GEMM for Blackwell. One warp loads tiles with TMA, one multiplies them into tensor
// memory with tcgen05, and four write the result out. Usage: blackwell_gemm [M [N [K]]]
#include "gemm_pipeline.cuh"

constexpr int producer_warp = 4, mma_warp = 5, threads = 6 * 32;

struct Shared {
  Pipeline pipeline;
  uint64_t finished;  ///< Completes when the whole product is in tensor memory.
  uint32_t sums;      ///< The product's address in tensor memory.
};

// warpgauge: --gpu b200
__global__ void __launch_bounds__(threads)
    blackwell_gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float* c, int n,
                   int steps) {
  extern __shared__ __align__(1024) Shared shared[];
  Pipeline& pipeline = shared->pipeline;
  const int warp = threadIdx.x / 32;
  if (threadIdx.x == 0) {
    pipeline.init(1);
    mbarrier_init(&shared->finished, 1);
  }
  if (warp == mma_warp) tmem_allocate(&shared->sums, tile_n);
  tcgen05_sync_block();
  const uint32_t sums = shared->sums;

  if (threadIdx.x == 32 * producer_warp) {
    pipeline.produce(&a, &b, steps);
  } else if (threadIdx.x == 32 * mma_warp) {
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      const int stage = step % stages;
      const Pipeline::Stage& tiles = pipeline.tiles[stage];
      mbarrier_wait(&pipeline.full[stage], step / stages % 2);
      tcgen05_fence_after_sync();
#pragma unroll
      for (int k = 0; k < tile_k; k += 16) tcgen05_mma(sums, &tiles.a[0][k], &tiles.b[0][k], tile_n, step + k > 0);
      tcgen05_commit(&pipeline.empty[stage]);
    }
    tcgen05_commit(&shared->finished);
  } else if (warp < 4) {
    mbarrier_wait(&shared->finished, 0);
    tcgen05_fence_after_sync();
    float* row = c + size_t{blockIdx.y * tile_m + threadIdx.x} * n + blockIdx.x * tile_n;
#pragma unroll 1
    for (int column = 0; column < tile_n; column += 4) {
      float4 values;
      tmem_load(values, sums + tmem_lanes_of_warp() + column);
      tmem_wait_for_loads();
      *reinterpret_cast<float4*>(row + column) = values;
    }
  }

  tcgen05_sync_block();
  if (warp == mma_warp) tmem_free(sums, tile_n);
}

int main(int argc, char** argv) {
  GemmProblem problem(argc, argv);
  cudaFuncSetAttribute(blackwell_gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared));
  blackwell_gemm<<<problem.grid(), threads, sizeof(Shared)>>>(problem.a_map(), problem.b_map(), problem.c, problem.n,
                                                              problem.k / tile_k);
  return problem.check();
}
