// Runs one form of tests/data/h100/warp.tsv. Usage: warp FORM, with each lane's inputs as a line of hexadecimal words
// on stdin. Prints each lane's eight output words.

#include <cuda_fp16.h>
#include <mma.h>

#include <iostream>
#include <map>
#include <sstream>
#include <string>

using namespace nvcuda;

struct Lane {
  unsigned in[10];
  unsigned out[8];
};

using Body = void(const unsigned* in, unsigned* out);

template <Body body>
__global__ void run(Lane* lanes) {
  body(lanes[threadIdx.x].in, lanes[threadIdx.x].out);
}

// An asm statement takes only a literal, so these are macros.

#define SHUFFLE(mode)                                                                         \
  __device__ void shuffle_##mode(const unsigned* in, unsigned* out) {                         \
    asm("{.reg .pred p; shfl.sync." #mode ".b32 %0|p, %2, %3, %4, -1; selp.u32 %1, 1, 0, p;}" \
        : "=r"(out[0]), "=r"(out[1])                                                          \
        : "r"(in[0]), "r"(in[1]), "r"(in[2]));                                                \
  }
SHUFFLE(up)
SHUFFLE(down)
SHUFFLE(bfly)
SHUFFLE(idx)

#define MMA(name, form)                                                                                               \
  __device__ void name(const unsigned* in, unsigned* out) {                                                           \
    asm("mma.sync.aligned." form " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%10,%11,%12,%13};"                         \
        : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])                                                      \
        : "r"(in[0]), "r"(in[1]), "r"(in[2]), "r"(in[3]), "r"(in[4]), "r"(in[5]), "r"(in[6]), "r"(in[7]), "r"(in[8]), \
          "r"(in[9]));                                                                                                \
  }
MMA(mma_f16, "m16n8k16.row.col.f32.f16.f16.f32")
MMA(mma_bf16, "m16n8k16.row.col.f32.bf16.bf16.f32")
MMA(mma_tf32, "m16n8k8.row.col.f32.tf32.tf32.f32")
MMA(mma_s8, "m16n8k32.row.col.s32.s8.s8.s32")

#define LDMATRIX(name, form)                                                           \
  __device__ void name(const unsigned* in, unsigned* out) {                            \
    __shared__ uint4 rows[32];                                                         \
    rows[threadIdx.x] = {in[0], in[1], in[2], in[3]};                                  \
    __syncwarp();                                                                      \
    asm volatile("ldmatrix.sync.aligned.m8n8." form ".shared.b16 {%0,%1,%2,%3}, [%4];" \
                 : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])              \
                 : "l"(__cvta_generic_to_shared(rows + threadIdx.x))                   \
                 : "memory");                                                          \
  }
LDMATRIX(load_plain, "x4")
LDMATRIX(load_transposed, "x4.trans")

__device__ void votes(const unsigned* in, unsigned* out) {
  out[0] = __ballot_sync(~0U, in[0]);
  out[1] = __any_sync(~0U, in[0]);
  out[2] = __all_sync(~0U, in[0]);
  out[3] = __uni_sync(~0U, in[0]);
  out[4] = __match_any_sync(~0U, in[0]);
}

__device__ void reductions(const unsigned* in, unsigned* out) {
  out[0] = __reduce_add_sync(~0U, in[0]);
  out[1] = __reduce_min_sync(~0U, static_cast<int>(in[0]));
  out[2] = __reduce_max_sync(~0U, in[0]);
  out[3] = __reduce_xor_sync(~0U, in[0]);
}

/// Element i of the matrix holds i, so the output shows which elements a lane's fragment holds.
template <class Use, class T, class Layout>
__device__ void positions(const unsigned*, unsigned* out) {
  __shared__ __align__(32) T matrix[256];
  for (int i = threadIdx.x; i < 256; i += 32) matrix[i] = static_cast<float>(i);
  __syncwarp();
  wmma::fragment<Use, 16, 16, 16, T, Layout> fragment;
  if constexpr (std::is_void_v<Layout>) {
    wmma::load_matrix_sync(fragment, matrix, 16, wmma::mem_row_major);
  } else {
    wmma::load_matrix_sync(fragment, matrix, 16);
  }
  for (int i = 0; i < 8; ++i) out[i] = static_cast<float>(fragment.x[i]);
}

int main(int, char** argv) {
  const std::map<std::string, void (*)(Lane*)> kernels = {
      {"shfl.up", run<shuffle_up>},
      {"shfl.down", run<shuffle_down>},
      {"shfl.bfly", run<shuffle_bfly>},
      {"shfl.idx", run<shuffle_idx>},
      {"ballot,any,all,uni,match.any", run<votes>},
      {"redux.add,min.s32,max.u32,xor", run<reductions>},
      {"ldmatrix.x4", run<load_plain>},
      {"ldmatrix.x4.trans", run<load_transposed>},
      {"wmma.a", run<positions<wmma::matrix_a, half, wmma::row_major>>},
      {"wmma.b", run<positions<wmma::matrix_b, half, wmma::row_major>>},
      {"wmma.c", run<positions<wmma::accumulator, float, void>>},
      {"mma.f16", run<mma_f16>},
      {"mma.bf16", run<mma_bf16>},
      {"mma.tf32", run<mma_tf32>},
      {"mma.s8", run<mma_s8>},
  };
  Lane* lanes;
  if (cudaMallocManaged(&lanes, 32 * sizeof(Lane)) != cudaSuccess) return 1;
  std::string line;
  for (int lane = 0; lane < 32 && std::getline(std::cin, line); ++lane) {
    std::istringstream words(line);
    for (unsigned& word : lanes[lane].in) words >> std::hex >> word;
  }
  kernels.at(argv[1])<<<1, 32>>>(lanes);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  for (int lane = 0; lane < 32; ++lane) {
    for (const unsigned word : lanes[lane].out) std::cout << std::hex << word << ' ';
    std::cout << '\n';
  }
  return cudaFree(lanes);
}
