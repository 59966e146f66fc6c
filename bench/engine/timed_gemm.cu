// Launches the kernel of examples/hopper_gemm.cu once, and prints the seconds that it took.
#include <chrono>

#define main example_main
#include "../../examples/hopper_gemm.cu"
#undef main

int main(int argc, char** argv) {
  GemmProblem problem(argc, argv);
  const CUtensorMap c = make_tensor_map(problem.c, {problem.m, problem.n}, {consumer_rows, tile_n});
  cudaFuncSetAttribute(hopper_gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared));
  cudaDeviceSynchronize();
  const auto start = std::chrono::steady_clock::now();
  hopper_gemm<<<problem.grid(), threads, sizeof(Shared)>>>(problem.a_map(), problem.b_map(), c, problem.k / tile_k);
  cudaDeviceSynchronize();
  std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return problem.check();
}
