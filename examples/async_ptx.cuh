#pragma once

// Thin wrappers for the asynchronous instructions of Hopper and Blackwell, and for making a tensor map.

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

__device__ inline uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Thread block clusters.

__device__ inline uint32_t cluster_rank() {
  uint32_t rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}
__device__ inline void cluster_sync() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }
/// The same shared variable in another block of the cluster.
template <class T>
__device__ inline T* in_block(T* variable, uint32_t rank) {
  asm("mapa.u64 %0, %0, %1;" : "+l"(variable) : "r"(rank));
  return variable;
}

// mbarriers.

__device__ inline void mbarrier_init(uint64_t* barrier, uint32_t arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}
__device__ inline void mbarrier_arrive(uint64_t* barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(barrier)) : "memory");
}
/// Arrives, and makes the phase also wait for this many bytes of asynchronous copies.
__device__ inline void mbarrier_arrive_expecting(uint64_t* barrier, uint32_t bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes)
               : "memory");
}
/// Waits until the phase of this parity has completed. On a new barrier, a wait for parity 1 returns at once.
__device__ inline void mbarrier_wait(uint64_t* barrier, uint32_t parity) {
  asm volatile(
      "{\n.reg .pred done;\nretry:\nmbarrier.try_wait.parity.shared.b64 done, [%0], %1;\n@!done bra retry;\n}" ::"r"(
          shared_address(barrier)),
      "r"(parity)
      : "memory");
}

// The Tensor Memory Accelerator (TMA).

/// Makes this thread's ordinary accesses to shared memory visible to TMA and to the tensor cores.
__device__ inline void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
__device__ inline void tma_load(void* tile, const CUtensorMap* map, int column, int row, uint64_t* barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
          shared_address(tile)),
      "l"(map), "r"(column), "r"(row), "r"(shared_address(barrier))
      : "memory");
}
/// Loads the tile into every block whose rank is set in `blocks`, and signals the barrier of each.
__device__ inline void tma_multicast(void* tile, const CUtensorMap* map, int column, int row, uint64_t* barrier,
                                     uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(tile)),
      "l"(map), "r"(column), "r"(row), "r"(shared_address(barrier)), "h"(blocks)
      : "memory");
}
__device__ inline void tma_store(const CUtensorMap* map, int column, int row, const void* tile) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(map), "r"(column),
               "r"(row), "r"(shared_address(tile))
               : "memory");
}
__device__ inline void bulk_commit() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }
/// Waits until all but the newest `pending` groups of stores have read their shared memory.
template <int pending = 0>
__device__ inline void bulk_wait_for_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending) : "memory");
}

/// Finds a function of the driver, so that a program need not link libcuda.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr);
  if (function != nullptr) return reinterpret_cast<Function*>(function);
  std::fprintf(stderr, "the driver has no %s\n", name);
  std::exit(1);
}

struct Extent {
  uint32_t rows, columns;
};

/// Describes a row-major matrix, which is copied one tile at a time.
template <class T>
CUtensorMap make_tensor_map(T* data, Extent matrix, Extent tile,
                            CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE) {
  static_assert(sizeof(T) == 2 || sizeof(T) == 4);
  const cuuint64_t sizes[] = {matrix.columns, matrix.rows}, pitch = matrix.columns * sizeof(T);
  const cuuint32_t box[] = {tile.columns, tile.rows}, steps[] = {1, 1};
  CUtensorMap map;
  const CUresult status = driver_function<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled")(
      &map, sizeof(T) == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, data, sizes, &pitch,
      box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status == CUDA_SUCCESS) return map;
  std::fprintf(stderr, "cuTensorMapEncodeTiled failed with status %d\n", status);
  std::exit(1);
}

// Both kinds of tensor core read an operand as rows of 64 bf16 values along K, with the 128-byte swizzle. A tile must
// be aligned to 1,024 bytes, and a pointer into its first row selects 16 columns.

using Bf16Bits = uint16_t;

/// The fields that the two kinds of descriptor share: the address, and 1,024 bytes from one group of 8 rows to the
/// next.
__device__ inline uint64_t operand_layout(const Bf16Bits* start) {
  return (shared_address(start) & 0x3ffff) >> 4 | 1ull << 16 | 64ull << 32;
}

// Hopper's wgmma, which the 128 threads of a warpgroup issue together.

__device__ inline uint64_t wgmma_descriptor(const Bf16Bits* start) { return operand_layout(start) | 1ull << 62; }
__device__ inline void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int pending = 0>
__device__ inline void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory");
}
/// Keeps the compiler from moving a use of the accumulators above the wait that precedes this call.
template <int count>
__device__ inline void pin_registers(float (&sums)[count]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

#define FOUR_SUMS(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN_SUMS(i) FOUR_SUMS(i), FOUR_SUMS(i + 4), FOUR_SUMS(i + 8), FOUR_SUMS(i + 12)

/// Adds a product of 64 x 8 x 16 to the sums.
__device__ inline void wgmma(float (&sums)[4], const Bf16Bits* a, const Bf16Bits* b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
               : FOUR_SUMS(0)
               : "l"(wgmma_descriptor(a)), "l"(wgmma_descriptor(b))
               : "memory");
}
/// Adds a product of 64 x 128 x 16 to the sums.
__device__ inline void wgmma(float (&sums)[64], const Bf16Bits* a, const Bf16Bits* b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
      "}, %64, %65, 1, 1, 1, 0, 0;"
      : SIXTEEN_SUMS(0), SIXTEEN_SUMS(16), SIXTEEN_SUMS(32), SIXTEEN_SUMS(48)
      : "l"(wgmma_descriptor(a)), "l"(wgmma_descriptor(b))
      : "memory");
}

#undef SIXTEEN_SUMS
#undef FOUR_SUMS

/// Where a thread's accumulator belongs in the warpgroup's tile of 64 rows.
__device__ inline int wgmma_row(int sum) {
  return threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4 + sum % 4 / 2 * 8;
}
__device__ inline int wgmma_column(int sum) { return sum / 4 * 8 + threadIdx.x % 4 * 2 + sum % 2; }

// Blackwell's tcgen05. An address in tensor memory has the lane in its upper 16 bits, and the column in the lower.

/// One warp allocates, and the address is written to shared memory.
__device__ inline void tmem_allocate(uint32_t* address, uint32_t columns) {
  asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;" ::"r"(shared_address(address)),
               "r"(columns)
               : "memory");
}
__device__ inline void tmem_free(uint32_t address, uint32_t columns) {
  asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;" ::"r"(address), "r"(columns) : "memory");
}
__device__ inline void tcgen05_fence_before_sync() { asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory"); }
__device__ inline void tcgen05_fence_after_sync() { asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory"); }
/// A __syncthreads() that also orders the block's tcgen05 operations.
__device__ inline void tcgen05_sync_block() {
  tcgen05_fence_before_sync();
  __syncthreads();
  tcgen05_fence_after_sync();
}

__device__ inline uint64_t tcgen05_descriptor(const Bf16Bits* start) {
  return operand_layout(start) | 1ull << 46 | 2ull << 61;
}
/// One thread starts a product of 128 x `columns` x 16, which replaces the sums or is added to them.
__device__ inline void tcgen05_mma(uint32_t sums, const Bf16Bits* a, const Bf16Bits* b, uint32_t columns, bool adds) {
  const uint32_t float_from_bf16 = 1 << 4 | 1 << 7 | 1 << 10, shape = columns / 8 << 17 | 128 / 16 << 24;
  asm volatile(
      "{\n.reg .pred adds;\nsetp.ne.u32 adds, %4, 0;\ntcgen05.mma.cta_group::1.kind::f16 [%0], %1, %2, %3, adds;\n}" ::
          "r"(sums),
      "l"(tcgen05_descriptor(a)), "l"(tcgen05_descriptor(b)), "r"(float_from_bf16 | shape), "r"(uint32_t{adds})
      : "memory");
}
/// Arrives at the barrier when this thread's earlier products have finished.
__device__ inline void tcgen05_commit(uint64_t* barrier) {
  asm volatile(
      "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(shared_address(barrier))
      : "memory");
}
/// The 32 lanes of tensor memory that the calling warp may access, as an offset to add to an address.
__device__ inline uint32_t tmem_lanes_of_warp() { return threadIdx.x / 32 % 4 * 32 << 16; }
/// Starts to load four columns of each thread's own lane. The values are valid after tmem_wait_for_loads().
__device__ inline void tmem_load(float4& values, uint32_t address) {
  asm volatile("tcgen05.ld.sync.aligned.32x32b.x4.b32 {%0, %1, %2, %3}, [%4];"
               : "=f"(values.x), "=f"(values.y), "=f"(values.z), "=f"(values.w)
               : "r"(address)
               : "memory");
}
__device__ inline void tmem_wait_for_loads() { asm volatile("tcgen05.wait::ld.sync.aligned;" ::: "memory"); }
/// Starts to store one column of each thread's own lane.
__device__ inline void tmem_store(uint32_t address, float value) {
  asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(address), "f"(value) : "memory");
}
__device__ inline void tmem_wait_for_stores() { asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory"); }
