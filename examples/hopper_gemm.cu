// A pipelined, warp-specialized bf16 GEMM for Hopper. One warpgroup loads tiles with TMA, and two multiply them with
// wgmma and store the result with TMA. Usage: hopper_gemm [M [N [K]]]
#include "gemm_pipeline.cuh"

constexpr int consumers = 2, consumer_rows = tile_m / consumers, threads = 128 * (1 + consumers);

struct Shared {
  Pipeline pipeline;
  alignas(128) float c[consumers][consumer_rows][tile_n];
};

__global__ void __launch_bounds__(threads, 1)
    hopper_gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                const __grid_constant__ CUtensorMap c, int steps) {
  extern __shared__ __align__(1024) Shared shared[];
  Pipeline& pipeline = shared->pipeline;
  if (threadIdx.x == 0) pipeline.init(128 * consumers);
  __syncthreads();

  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == 0) pipeline.produce(&a, &b, steps);
    return;
  }

  asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
  const int consumer = threadIdx.x / 128 - 1;
  float sums[64] = {};
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    const int stage = step % stages;
    const Pipeline::Stage& tiles = pipeline.tiles[stage];
    mbarrier_wait(&pipeline.full[stage], step / stages % 2);
    wgmma_fence();
#pragma unroll
    for (int k = 0; k < tile_k; k += 16) wgmma(sums, &tiles.a[consumer * consumer_rows][k], &tiles.b[0][k]);
    wgmma_commit();
    // This step's products stay in flight, and the stage of the step before is released.
    wgmma_wait<1>();
    if (step > 0) mbarrier_arrive(&pipeline.empty[(step - 1) % stages]);
  }
  wgmma_wait();
  pin_registers(sums);

#pragma unroll
  for (int i = 0; i < 64; ++i) shared->c[consumer][wgmma_row(i)][wgmma_column(i)] = sums[i];
  fence_async_proxy();
  asm volatile("bar.sync %0, 128;" ::"r"(1 + consumer) : "memory");
  if (threadIdx.x % 128 == 0) {
    tma_store(&c, blockIdx.x * tile_n, blockIdx.y * tile_m + consumer * consumer_rows, shared->c[consumer]);
    bulk_commit();
    bulk_wait_for_reads();
  }
}

int main(int argc, char** argv) {
  GemmProblem problem(argc, argv);
  const CUtensorMap c = make_tensor_map(problem.c, {problem.m, problem.n}, {consumer_rows, tile_n});
  cudaFuncSetAttribute(hopper_gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared));
  hopper_gemm<<<problem.grid(), threads, sizeof(Shared)>>>(problem.a_map(), problem.b_map(), c, problem.k / tile_k);
  return problem.check();
}
