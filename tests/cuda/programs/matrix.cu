// wmma and mma in every shape and type, against sums on the host. Usage: matrix CASE

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>

#include <climits>
#include <cmath>

#include "cases.cuh"

using namespace nvcuda;
namespace narrow = wmma::experimental::precision;

/// Whole numbers from `least` to `most`, small enough that every type sums them exactly.
std::vector<int> draw(int count, int least, int most) {
  static unsigned state = 1;
  std::vector<int> values(count);
  for (int& value : values)
    value = least + static_cast<int>((state = state * 1664525 + 1013904223) >> 16) % (most - least + 1);
  return values;
}

template <class T>
std::vector<T> as(const std::vector<int>& values) {
  std::vector<T> converted;
  for (const int value : values) converted.push_back(static_cast<T>(static_cast<double>(value)));
  return converted;
}

/// The lowest `bits` bits of each value, packed into words.
std::vector<unsigned> packed(const std::vector<int>& values, int bits) {
  std::vector<unsigned> words(values.size() * bits / 32);
  for (size_t i = 0; i < values.size(); ++i)
    words[i * bits / 32] |= (values[i] & ((1U << bits) - 1)) << (i * bits % 32);
  return words;
}

/// Longer than any row or column, so that a mistaken stride shows.
constexpr int stride = 256;

template <int m, int n, int k, class In, class Stored, class Out, class LayoutA, class LayoutB>
__global__ void wmma_tile(const Stored* a, const Stored* b, Out* c, wmma::layout_t from, wmma::layout_t to) {
  wmma::fragment<wmma::matrix_a, m, n, k, In, LayoutA> left;
  wmma::fragment<wmma::matrix_b, m, n, k, In, LayoutB> right;
  wmma::fragment<wmma::accumulator, m, n, k, Out> sum;
  wmma::load_matrix_sync(left, a, stride);
  wmma::load_matrix_sync(right, b, stride);
  wmma::load_matrix_sync(sum, c, stride, from);
  if constexpr (std::is_same_v<In, narrow::b1>) {
    wmma::bmma_sync(sum, left, right, sum);
  } else {
    wmma::mma_sync(sum, left, right, sum);
  }
  wmma::store_matrix_sync(c, sum, stride, to);
}

int index_of(bool row_major, int row, int column) { return row_major ? row * stride + column : column * stride + row; }

/// `bits` is for types narrower than a byte.
template <int m, int n, int k, class In, class Stored, class Out, class LayoutA, class LayoutB, int bits = 0>
void check_layout(int least, int most) {
  constexpr bool a_by_rows = std::is_same_v<LayoutA, wmma::row_major>,
                 b_by_rows = std::is_same_v<LayoutB, wmma::row_major>;
  const std::vector<int> a = draw(32 * stride, least, most), b = draw(32 * stride, least, most),
                         c = draw(32 * stride, -9, 9);
  const auto stored = [](const std::vector<int>& values) {
    if constexpr (bits != 0) {
      return packed(values, bits);
    } else {
      return as<Stored>(values);
    }
  };
  const auto layout = [](bool by_rows) { return by_rows ? wmma::mem_row_major : wmma::mem_col_major; };
  Buffer<Out> out(as<Out>(c));
  wmma_tile<m, n, k, In, Stored, Out, LayoutA, LayoutB>
      <<<1, 32>>>(Buffer<Stored>(stored(a)), Buffer<Stored>(stored(b)), out, layout(a_by_rows), layout(b_by_rows));
  std::vector<int> expected = c;
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      int sum = c[index_of(a_by_rows, i, j)];
      for (int p = 0; p < k; ++p) {
        const int left = a[index_of(a_by_rows, i, p)], right = b[index_of(b_by_rows, p, j)];
        sum += bits == 1 ? left ^ right : left * right;
      }
      expected[index_of(b_by_rows, i, j)] = sum;
    }
  }
  const std::vector<Out> result = out.read();
  for (size_t i = 0; i < expected.size(); ++i) EXPECT(static_cast<double>(result[i]) == expected[i]);
}

template <int m, int n, int k, class In, class Stored, class Out>
void check_layouts(int least = -4, int most = 4) {
  check_layout<m, n, k, In, Stored, Out, wmma::row_major, wmma::row_major>(least, most);
  check_layout<m, n, k, In, Stored, Out, wmma::row_major, wmma::col_major>(least, most);
  check_layout<m, n, k, In, Stored, Out, wmma::col_major, wmma::row_major>(least, most);
  check_layout<m, n, k, In, Stored, Out, wmma::col_major, wmma::col_major>(least, most);
}

template <class In, class Out>
void check_shapes(int least = -4, int most = 4) {
  check_layouts<16, 16, 16, In, In, Out>(least, most);
  check_layouts<32, 8, 16, In, In, Out>(least, most);
  check_layouts<8, 32, 16, In, In, Out>(least, most);
}

CASE(wmma_halves) {
  check_shapes<half, half>();
  check_shapes<half, float>();
  check_shapes<nv_bfloat16, float>();
}

CASE(wmma_bytes) {
  check_shapes<signed char, int>(-128, 127);
  check_shapes<unsigned char, int>(0, 255);
}

CASE(wmma_tf32_and_doubles) {
  check_layouts<16, 16, 8, wmma::precision::tf32, float, float>(-1000, 1000);
  check_layouts<8, 8, 4, double, double, double>(-20000, 20000);
}

CASE(wmma_nibbles_and_bits) {
  check_layout<8, 8, 32, narrow::s4, unsigned, int, wmma::row_major, wmma::col_major, 4>(-8, 7);
  check_layout<8, 8, 32, narrow::u4, unsigned, int, wmma::row_major, wmma::col_major, 4>(0, 15);
  check_layout<8, 8, 128, narrow::b1, unsigned, int, wmma::row_major, wmma::col_major, 1>(0, 1);
}

/// A tile goes through shared memory with no barrier, as wmma's own loads and stores keep the warp in step.
__global__ void saturate_through_shared(const signed char* ones, int* out) {
  __shared__ __align__(32) int tile[256];
  wmma::fragment<wmma::matrix_a, 16, 16, 16, signed char, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, signed char, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, int> sum;
  wmma::load_matrix_sync(left, ones, 16);
  wmma::load_matrix_sync(right, ones, 16);
  wmma::fill_fragment(sum, INT_MAX - 3);
  wmma::mma_sync(sum, left, right, sum, true);
  wmma::store_matrix_sync(tile, sum, 16, wmma::mem_row_major);
  out[threadIdx.x] = tile[255 - threadIdx.x];
}

CASE(wmma_saturates) {
  Buffer<int> out(32);
  saturate_through_shared<<<1, 32>>>(Buffer<signed char>(256, 1), out);
  EXPECT(out.read() == std::vector<int>(32, INT_MAX));
}

/// Only `rows` rows of A are written, and only those of the result are kept.
__global__ void multiply_padded(const half* a, const half* b, int rows, float* out) {
  __shared__ __align__(32) half padded[256];
  __shared__ __align__(32) float result[256];
  for (int i = threadIdx.x; i < rows * 16; i += 32) padded[i] = a[i];
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::load_matrix_sync(left, padded, 16);
  wmma::load_matrix_sync(right, b, 16);
  wmma::fill_fragment(sum, 0);
  wmma::mma_sync(sum, left, right, sum);
  wmma::store_matrix_sync(result, sum, 16, wmma::mem_row_major);
  for (int i = threadIdx.x; i < rows * 16; i += 32) out[i] = result[i];
}

CASE(wmma_with_unwritten_padding_and_extreme_halves) {
  const float extremes[] = {0x1p-24F, -0x3ffp-24F, 65504, -INFINITY, NAN};
  std::vector<half> a(5 * 16, 0);
  for (int row = 0; row < 5; ++row) a[row * 16 + row] = extremes[row];
  Buffer<float> out(a.size());
  multiply_padded<<<1, 32>>>(Buffer<half>(a), Buffer<half>(256, 1), 5, out);
  for (int row = 0; row < 4; ++row) EXPECT(out.at(row * 16 + 15) == extremes[row]);
  EXPECT(std::isnan(out.at(4 * 16)));
}

// For mma, each lane gathers its own fragments, by the figures of the PTX manual. A is m x k by rows, and B by columns,
// so each register is one word of memory.

/// `line_words` is the length of a row of A.
template <class Word, class Out, int m, int line_words, class Instruction>
__global__ void mma_tile(const Word* a, const Word* b, Out* c, Instruction instruction) {
  const int group = threadIdx.x / 4, member = threadIdx.x % 4;
  Word left[8], right[4];
  Out sum[4];
  for (int i = 0; i < line_words / 4; ++i) {
    right[i] = b[group * line_words + member + 4 * i];
    for (int half = 0; half < m / 8; ++half)
      left[i * m / 8 + half] = a[(group + 8 * half) * line_words + member + 4 * i];
  }
  for (int i = 0; i < m / 4; ++i) sum[i] = c[(group + i / 2 * 8) * 8 + member * 2 + i % 2];
  instruction(sum, left, right);
  for (int i = 0; i < m / 4; ++i) c[(group + i / 2 * 8) * 8 + member * 2 + i % 2] = sum[i];
}

template <class Word, class Out, int m, int k, int bits, class Pack, class Instruction>
void check_mma(int least, int most, Pack pack, Instruction instruction) {
  const std::vector<int> a = draw(m * k, least, most), b = draw(8 * k, least, most);
  std::vector<int> c = draw(m * 8, -9, 9);
  Buffer left(pack(a)), right(pack(b));
  Buffer<Out> out(as<Out>(c));
  mma_tile<Word, Out, m, k * bits / 8 / sizeof(Word)>
      <<<1, 32>>>(reinterpret_cast<Word*>(left.data()), reinterpret_cast<Word*>(right.data()), out.data(), instruction);
  for (int i = 0; i < m * 8 * k; ++i) c[i / k] += a[i / k / 8 * k + i % k] * b[i / k % 8 * k + i % k];
  EXPECT(out.read() == as<Out>(c));
}

// Named for the registers of A. An asm statement takes only a literal, so these are macros.
#define MMA_2(form, Out, o)                                                      \
  [] __device__(Out* c, const unsigned* a, const unsigned* b) {                  \
    asm("mma.sync.aligned." form " {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};" \
        : o(c[0]), o(c[1]), o(c[2]), o(c[3])                                     \
        : "r"(a[0]), "r"(a[1]), "r"(b[0]));                                      \
  }
#define MMA_4(form, Word, w, Out, o)                                                      \
  [] __device__(Out* c, const Word* a, const Word* b) {                                   \
    asm("mma.sync.aligned." form " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
        : o(c[0]), o(c[1]), o(c[2]), o(c[3])                                              \
        : w(a[0]), w(a[1]), w(a[2]), w(a[3]), w(b[0]), w(b[1]));                          \
  }
#define MMA_1(form, Word, w, Out, o)                                                                      \
  [] __device__(Out* c, const Word* a, const Word* b) {                                                   \
    asm("mma.sync.aligned." form " {%0,%1}, {%2}, {%3}, {%0,%1};" : o(c[0]), o(c[1]) : w(a[0]), w(b[0])); \
  }

CASE(mma_floats) {
  check_mma<unsigned, float, 16, 8, 16>(-9, 9, as<half>, MMA_2("m16n8k8.row.col.f32.f16.f16.f32", float, "+f"));
  check_mma<unsigned, float, 16, 8, 16>(-9, 9, as<nv_bfloat16>,
                                        MMA_2("m16n8k8.row.col.f32.bf16.bf16.f32", float, "+f"));
  check_mma<unsigned, float, 16, 4, 32>(-9, 9, as<float>, MMA_2("m16n8k4.row.col.f32.tf32.tf32.f32", float, "+f"));
  check_mma<unsigned, float, 16, 32, 8>(-9, 9, as<__nv_fp8_e4m3>,
                                        MMA_4("m16n8k32.row.col.f32.e4m3.e4m3.f32", unsigned, "r", float, "+f"));
  check_mma<unsigned, float, 16, 32, 8>(-8, 8, as<__nv_fp8_e5m2>,
                                        MMA_4("m16n8k32.row.col.f32.e5m2.e5m2.f32", unsigned, "r", float, "+f"));
  check_mma<double, double, 8, 4, 64>(-999, 999, as<double>,
                                      MMA_1("m8n8k4.row.col.rz.f64.f64.f64.f64", double, "d", double, "+d"));
  check_mma<double, double, 16, 8, 64>(-999, 999, as<double>,
                                       MMA_4("m16n8k8.row.col.f64.f64.f64.f64", double, "d", double, "+d"));
}

CASE(mma_integers) {
  const auto nibbles = [](const std::vector<int>& values) { return packed(values, 4); };
  const auto bits = [](const std::vector<int>& values) { return packed(values, 1); };
  check_mma<unsigned, int, 8, 16, 8>(0, 255, as<unsigned char>,
                                     MMA_1("m8n8k16.row.col.s32.u8.u8.s32", unsigned, "r", int, "+r"));
  check_mma<unsigned, int, 16, 16, 8>(-128, 127, as<signed char>,
                                      MMA_2("m16n8k16.row.col.satfinite.s32.s8.s8.s32", int, "+r"));
  check_mma<unsigned, int, 16, 64, 4>(-8, 7, nibbles,
                                      MMA_4("m16n8k64.row.col.s32.s4.s4.s32", unsigned, "r", int, "+r"));
  check_mma<unsigned, int, 16, 256, 1>(0, 1, bits,
                                       MMA_4("m16n8k256.row.col.s32.b1.b1.s32.and.popc", unsigned, "r", int, "+r"));
}

/// Four products of 8 x 8 x 4, with A by rows and B by columns.
__global__ void quad_pairs(const uint2* a, const uint2* b, uint4* c) {
  const int line = threadIdx.x / 4 % 4 * 8 + threadIdx.x / 16 * 4 + threadIdx.x % 4;
  uint4 sum = c[line];
  asm("mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 {%0,%1,%2,%3}, {%4,%5}, {%6,%7}, {%0,%1,%2,%3};"
      : "+r"(sum.x), "+r"(sum.y), "+r"(sum.z), "+r"(sum.w)
      : "r"(a[line].x), "r"(a[line].y), "r"(b[line].x), "r"(b[line].y));
  c[line] = sum;
}

CASE(mma_quad_pairs) {
  const std::vector<int> a = draw(128, -9, 9), b = draw(128, -9, 9);
  std::vector<int> c = draw(256, -9, 9);
  Buffer<half> left(as<half>(a)), right(as<half>(b)), out(as<half>(c));
  quad_pairs<<<1, 32>>>(reinterpret_cast<uint2*>(left.data()), reinterpret_cast<uint2*>(right.data()),
                        reinterpret_cast<uint4*>(out.data()));
  for (int i = 0; i < 256; ++i) {
    for (int p = 0; p < 4; ++p) c[i] += a[i / 8 * 4 + p] * b[(i / 64 * 8 + i % 8) * 4 + p];
  }
  EXPECT(out.read() == as<half>(c));
}

/// Transposes two 8 x 8 matrices three times: on loading, in registers, and on storing.
__global__ void transpose_thrice(const unsigned* in, unsigned* out) {
  __shared__ __align__(16) unsigned tiles[64];
  for (int i = threadIdx.x; i < 64; i += 32) tiles[i] = in[i];
  __syncwarp();
  // Only the first 16 lanes' addresses count.
  const auto row = static_cast<unsigned>(threadIdx.x < 16 ? __cvta_generic_to_shared(tiles + 4 * threadIdx.x) : ~0U);
  unsigned first, second;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
               : "=r"(first), "=r"(second)
               : "r"(row)
               : "memory");
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(first));
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(second));
  asm volatile("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {%1,%2};" ::"r"(row), "r"(first), "r"(second)
               : "memory");
  __syncwarp();
  for (int i = threadIdx.x; i < 64; i += 32) out[i] = tiles[i];
}

CASE(matrices_are_moved_and_transposed) {
  Buffer<short> in(counting<short>(128)), out(128);
  transpose_thrice<<<1, 32>>>(reinterpret_cast<unsigned*>(in.data()), reinterpret_cast<unsigned*>(out.data()));
  const std::vector<short> result = out.read();
  for (int i = 0; i < 128; ++i) EXPECT(result[i] == i / 64 * 64 + i % 8 * 8 + i / 8 % 8);
}

__global__ void load_rows(int row_words, unsigned* out) {
  __shared__ __align__(16) unsigned tiles[32 * 36];
  for (int i = threadIdx.x; i < 32 * 36; i += 32) tiles[i] = i;
  __syncwarp();
  const auto row = static_cast<unsigned>(__cvta_generic_to_shared(tiles + threadIdx.x * row_words));
  uint4 words;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "r"(row)
               : "memory");
  out[threadIdx.x] = words.w;
}

void check_rows(int row_words) {
  Buffer<unsigned> out(32);
  load_rows<<<1, 32>>>(row_words, out);
  EXPECT(out.at(5) == 25 * row_words + 1);
}

CASE(rows_in_the_same_banks) { check_rows(32); }
CASE(rows_padded_apart) { check_rows(36); }
