// Wrong or unsupported calls, whose statuses are ignored. A comment `finding: KIND: TEXT` marks the line that the
// finding of its case must name, and words of its message. Usage: misuse CASE

#include <cuda.h>
#include <mma.h>

#include "cases.cuh"

extern "C" {
int cublasCreate_v2(void**);
int cublasSgemm_v2(void*, int, int, int, int, int, const float*, const float*, int, const float*, int, const float*,
                   float*, int);
int cublasZtrsm_v2();
}

__global__ void clear(int* values) { values[threadIdx.x] = 0; }

CASE(copy_past_the_end) {
  int host[5] = {};
  Buffer<int> values(4);
  cudaMemcpy(values + 1, host, 16, cudaMemcpyHostToDevice);  // finding: out-of-bounds: 16 bytes at offset 4
}

CASE(copy_from_freed_memory) {
  int host, *values;
  cudaMalloc(&values, 4);
  cudaFree(values);
  cudaMemcpy(&host, values, 4, cudaMemcpyDefault);  // finding: use-after-free: which was freed
}

CASE(double_free) {
  int* values;
  cudaMalloc(&values, 4);
  cudaFree(values);
  cudaFree(values);  // finding: use-after-free: freed twice
}

CASE(mismatched_free) {
  int* values;
  cudaMallocHost(&values, 4);
  cudaFree(values);  // finding: invalid-free: does not match
  cudaFreeHost(values);
}

CASE(shared_memory_without_opting_in) {
  Buffer<int> values(32);
  clear<<<1, 32, 64 << 10>>>(values);  // finding: launch-error: 65536 bytes of dynamic shared memory
}

CASE(cluster_that_does_not_divide_the_grid) {
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{3, 32, 0, nullptr, &cluster, 1};
  cudaLaunchKernelEx(&config, clear, nullptr);  // finding: launch-error: does not divide its grid
}

CASE(missing_runtime_function) {
  cudaImportExternalMemory(nullptr, nullptr);  // finding: unsupported: cudaImportExternalMemory
  EXPECT(cudaGetLastError() == cudaErrorNotSupported);
}

CASE(missing_driver_function) {
  cuMulticastCreate(nullptr, nullptr);  // finding: unsupported: cuMulticastCreate
}

CASE(missing_blas_function) {
  cublasZtrsm_v2();  // finding: unsupported: cublasZtrsm_v2
}

CASE(gemm_into_too_small_a_matrix) {
  void* blas;
  const float one = 1, zero = 0;
  Buffer<float> a(4, 1), c(3);
  cublasCreate_v2(&blas);
  cublasSgemm_v2(blas, 0, 0, 2, 2, 2, &one, a, 2, a, 2, &zero, c, 2);  // finding: out-of-bounds: C of cublasSgemm
}

CASE(gemm_adding_to_fresh_memory) {
  void* blas;
  const float one = 1;
  Buffer<float> a(4, 1), c(4);
  cublasCreate_v2(&blas);
  cublasSgemm_v2(blas, 0, 0, 2, 2, 2, &one, a, 2, a, 2, &one, c, 2);  // finding: uninitialized-read: C of cublasSgemm
}

__global__ void fetch(cudaTextureObject_t texture, float* out) {
  *out = tex1Dfetch<float>(texture, 0);  // finding: use-after-free: freed
}
CASE(texture_over_freed_memory) {
  Buffer<float> out(1);
  cudaResourceDesc resource{cudaResourceTypeLinear};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture;
  cudaMalloc(&resource.res.linear.devPtr, 4);
  resource.res.linear.desc = cudaCreateChannelDesc<float>();
  resource.res.linear.sizeInBytes = 4;
  OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  cudaFree(resource.res.linear.devPtr);
  fetch<<<1, 1>>>(texture, out);
}

__global__ void sample(cudaTextureObject_t texture, float* out) {
  *out = tex2D<float>(texture, 0, 0);  // finding: out-of-bounds: not a live texture
}
CASE(texture_that_does_not_exist) { sample<<<1, 1>>>(12345, Buffer<float>(1)); }

__global__ void paint(cudaSurfaceObject_t surface) {
  surf1Dwrite(1.0F, surface, threadIdx.x * sizeof(float));  // finding: out-of-bounds: outside a surface
}
CASE(surface_written_past_its_end) {
  cudaResourceDesc resource{cudaResourceTypeArray};
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
  cudaSurfaceObject_t surface;
  OK(cudaMallocArray(&resource.res.array.array, &channels, 8, 0, cudaArraySurfaceLoadStore));
  OK(cudaCreateSurfaceObject(&surface, &resource));
  paint<<<1, 9>>>(surface);
}

using Tile = nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float>;

__global__ void store_tile(float* out) {
  Tile tile;
  nvcuda::wmma::fill_fragment(tile, 0);
  store_matrix_sync(out, tile, 16, nvcuda::wmma::mem_row_major);  // finding: out-of-bounds: write
}
CASE(tile_past_the_last_row) { store_tile<<<1, 32>>>(Buffer<float>(15 * 16)); }

__global__ void store_tile_by_half_a_warp(float* out) {
  Tile tile;
  nvcuda::wmma::fill_fragment(tile, 0);
  store_matrix_sync(out, tile, 16, nvcuda::wmma::mem_row_major);  // finding: barrier-divergence: all 32
}
CASE(tile_stored_by_half_a_warp) { store_tile_by_half_a_warp<<<1, 16>>>(Buffer<float>(256)); }

__global__ void sum_rows(const half* in, float* out) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, row_major> right;
  Tile tile;
  load_matrix_sync(left, in, 16);  // finding: uninitialized-read: nothing has written
  fill_fragment(right, 1);
  fill_fragment(tile, 0);
  mma_sync(tile, left, right, tile);
  store_matrix_sync(out, tile, 16, mem_row_major);
}
CASE(tile_with_an_unwritten_row) {
  Buffer<half> in(256);
  cudaMemset(in, 0, 15 * 16 * sizeof(half));
  sum_rows<<<1, 32>>>(in, Buffer<float>(256));
}

__global__ void store_tile_with_odd_stride(float* out) {
  Tile tile;
  nvcuda::wmma::fill_fragment(tile, 0);
  store_matrix_sync(out, tile, 17, nvcuda::wmma::mem_row_major);  // finding: misaligned: 16
}
CASE(tile_rows_not_aligned) { store_tile_with_odd_stride<<<1, 32>>>(Buffer<float>(16 * 17)); }
