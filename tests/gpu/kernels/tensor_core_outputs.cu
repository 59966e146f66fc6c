// Prints sums that the tensor cores have to round: mma on every GPU, wgmma on Hopper and tcgen05 on Blackwell.
#include "recording.cuh"

/// The operands are 128 rows of A and 16 of B, each of 128 bytes, followed by the accumulators.
constexpr int a_words = 128 * 32, b_words = 16 * 32, c_words = 128 * 16;

enum Type { f16, bf16, tf32, e4m3 };

/// Random operands whose exponents span 16 binades or fewer, so that terms overlap only in part and all are finite.
std::vector<uint32_t> operands_of(Type type) {
  constexpr uint32_t kept[] = {0xbfffbfff, 0x87ff87ff, 0x87ffffff, 0xbfbfbfbf}, set[] = {0, 0x38003800, 0x38000000, 0};
  std::vector<uint32_t> words = random_words(a_words + b_words + c_words, 1 + type);
  for (size_t i = 0; i < words.size(); ++i) {
    const Type own = i < a_words + b_words ? type : tf32;
    words[i] = (words[i] & kept[own]) | set[own];
  }
  return words;
}

#define MMA(shape_and_types)                                                          \
  asm volatile("mma.sync.aligned." shape_and_types                                    \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)               \
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))

__global__ void multiply_in_warps(Type type, const uint32_t* in, float4* out) {
#if __CUDA_ARCH__ >= 800
  const uint4 a = reinterpret_cast<const uint4*>(in)[threadIdx.x];
  const uint2 b = reinterpret_cast<const uint2*>(in + a_words)[threadIdx.x];
  float4 sums = reinterpret_cast<const float4*>(in + a_words + b_words)[threadIdx.x];
  if (type == f16) MMA("m16n8k16.row.col.f32.f16.f16");
  if (type == bf16) MMA("m16n8k16.row.col.f32.bf16.bf16");
  if (type == tf32) MMA("m16n8k8.row.col.f32.tf32.tf32");
#if __CUDA_ARCH__ >= 890
  if (type == e4m3) MMA("m16n8k32.row.col.f32.e4m3.e4m3");
#endif
  out[threadIdx.x] = sums;
#endif
}

#if __CUDA_ARCH__ >= 900
/// Copies A and B to shared memory, and returns where A starts.
__device__ const Bf16Bits* share_operands(const uint32_t* in) {
  __shared__ alignas(1024) uint32_t operands[a_words + b_words];
  for (int i = threadIdx.x; i < a_words + b_words; i += blockDim.x) operands[i] = in[i];
  fence_async_proxy();
  __syncthreads();
  return reinterpret_cast<const Bf16Bits*>(operands);
}
#endif

#define WGMMA(shape_and_types, transposition)                                             \
  asm volatile("wgmma.fence.sync.aligned;\nwgmma.mma_async.sync.aligned." shape_and_types \
               " {%0, %1, %2, %3}, %4, %5, 1, 1, 1" transposition                         \
               ";\nwgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;"    \
               : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)                   \
               : "l"(wgmma_descriptor(a)), "l"(wgmma_descriptor(a + 2 * a_words))         \
               : "memory")

__global__ void multiply_in_warpgroup(Type type, const uint32_t* in, float4* out) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  const Bf16Bits* a = share_operands(in);
  float4 sums = reinterpret_cast<const float4*>(in + a_words + b_words)[threadIdx.x];
  if (type == f16) WGMMA("m64n8k16.f32.f16.f16", ", 0, 0");
  if (type == bf16) WGMMA("m64n8k16.f32.bf16.bf16", ", 0, 0");
  if (type == tf32) WGMMA("m64n8k8.f32.tf32.tf32", "");
  if (type == e4m3) WGMMA("m64n8k32.f32.e4m3.e4m3", "");
  out[threadIdx.x] = sums;
#endif
}

#define TCGEN05(kind, format)                                                                       \
  asm volatile("{\n.reg .pred adds;\nsetp.eq.u32 adds, 0, 0;\ntcgen05.mma.cta_group::1.kind::" kind \
               " [%0], %1, %2, %3, adds;\n}" ::"r"(sums),                                           \
               "l"(tcgen05_descriptor(a)), "l"(tcgen05_descriptor(a + 2 * a_words)),                \
               "r"(1 << 4 | format << 7 | format << 10 | 16 / 8 << 17 | 128 / 16 << 24)             \
               : "memory")

__global__ void multiply_in_tensor_memory(Type type, const uint32_t* in, float4* out) {
#if defined(__CUDA_ARCH_FEAT_SM100_ALL) || defined(__CUDA_ARCH_FEAT_SM103_ALL)
  __shared__ uint64_t finished;
  __shared__ uint32_t sums;
  if (threadIdx.x < 32) tmem_allocate(&sums, 32);
  if (threadIdx.x == 0) mbarrier_init(&finished, 1);
  const Bf16Bits* a = share_operands(in);
  tcgen05_sync_block();
  for (int column = 0; column < 16; ++column) {
    tmem_store(sums + tmem_lanes_of_warp() + column,
               __uint_as_float(in[a_words + b_words + 16 * threadIdx.x + column]));
  }
  tmem_wait_for_stores();
  tcgen05_sync_block();
  if (threadIdx.x == 0) {
    if (type == f16) TCGEN05("f16", 0);
    if (type == bf16) TCGEN05("f16", 1);
    if (type == tf32) TCGEN05("tf32", 2);
    if (type == e4m3) TCGEN05("f8f6f4", 0);
    tcgen05_commit(&finished);
  }
  mbarrier_wait(&finished, 0);
  tcgen05_fence_after_sync();
  float4 values;
  tmem_load(values, sums + tmem_lanes_of_warp());
  tmem_wait_for_loads();
  out[threadIdx.x] = values;
  tcgen05_sync_block();
  if (threadIdx.x < 32) tmem_free(sums, 32);
#endif
}

int main() {
  const char* const names[] = {"f16", "bf16", "tf32", "e4m3"};
  for (const Type type : {f16, bf16, tf32, e4m3}) {
    const DeviceWords in(operands_of(type));
    const auto show = [&](const std::string& instruction, void (*kernel)(Type, const uint32_t*, float4*)) {
      const DeviceWords out(4 * 128);
      kernel<<<1, 128>>>(type, in.data, reinterpret_cast<float4*>(out.data));
      out.print(instruction + "-" + names[type]);
    };
    if (type != e4m3 || architecture() >= 89) show("mma", multiply_in_warps);
    if (architecture() == 90) show("wgmma", multiply_in_warpgroup);
    if (architecture() / 10 == 10) show("tcgen05", multiply_in_tensor_memory);
  }
  print_end();
}
