// Runs wgmma and tcgen05.mma on operands that are laid out by the PTX manual's formulas, element by element. The values
// are small integers, so that every sum is exact. tensor_core_test.cpp covers the rounding.

#include <fmt/format.h>

#include <random>

#include "gpu.hpp"
#include "tensor_reference.hpp"

namespace warpgauge::engine {
namespace {

constexpr u32 tile_bytes = 1 << 16, b_start = 1 << 15, words_per_thread = 32;

u32 encoded(const std::string& type, int value) {
  if (type == "tf32" || type == "f32") return std::bit_cast<u32>(static_cast<float>(value));
  if (type == "s32") return value;
  static std::map<std::pair<std::string, int>, u32> known;
  const auto [entry, is_new] = known.try_emplace({type, value});
  while (is_new && reference::decode(type, entry->second).value() != value) ++entry->second;
  return entry->second;
}

void put_bits(std::span<u32> words, u64 position, unsigned count, u32 bits) {
  for (unsigned i = 0; i < count; ++i) words[(position + i) / 32] |= (bits >> i & 1) << ((position + i) % 32);
}

/// One of the manual's canonical layouts.
struct Layout {
  unsigned swizzle_bytes = 16;
  bool is_transposed = false;
  bool swizzles_pairs = false;

  // Any distances will do that keep the atoms apart.
  [[nodiscard]] u32 leading() const { return swizzle_bytes == 16 && !is_transposed ? 144 : is_transposed ? 8192 : 256; }
  [[nodiscard]] u32 stride() const { return swizzle_bytes == 16 && is_transposed ? 128 : 1024; }

  /// The position of an element, in bits.
  [[nodiscard]] u64 position(unsigned row, unsigned k, unsigned stored_bits, unsigned bits) const {
    const unsigned per_chunk = 128 / stored_bits, along = is_transposed ? row : k, line = is_transposed ? k : row;
    const unsigned chunk = along / per_chunk, chunks = swizzle_bytes / 16, lines = swizzles_pairs ? 4 : 8;
    const bool swaps = is_transposed && swizzle_bytes == 16;
    u32 byte = line % lines * swizzle_bytes + line / lines * (swaps ? 2048 : stride()) + chunk % chunks * 16 +
               chunk / chunks * (swaps ? stride() : leading());
    byte ^= swizzles_pairs ? (byte >> 7 & 3) << 5 : (byte >> 7 & (chunks - 1)) << 4;
    return u64{byte} * 8 + u64{along % per_chunk} * bits;
  }
  [[nodiscard]] u64 descriptor(bool for_tcgen05) const {
    const u64 width = swizzle_bytes == 16 ? 0 : 8 - std::countr_zero(swizzle_bytes);
    const u64 mode = !for_tcgen05 ? width << 62 : (swizzles_pairs ? 1 : 2 * width) << 61 | u64{1} << 46;
    return mode | u64{stride() / 16} << 32 | u64{(is_transposed && swizzle_bytes == 16 ? 2048 : leading()) / 16} << 16;
  }
};

/// Random factors, and their product.
struct Factors {
  Factors(std::string element, unsigned space, unsigned rows, unsigned columns, bool sparse, std::mt19937_64& random)
      : type(std::move(element)), stored_bits(space), depth(256 / space), m(rows), n(columns), is_sparse(sparse) {
    const auto draw = [&] { return static_cast<int>(type == "b1" || type == "u8" ? random() % 2 : random() % 5 - 2); };
    std::generate_n(std::back_inserter(a), m * depth, draw);
    std::generate_n(std::back_inserter(b), n * b_depth(), draw);
    for (unsigned row = 0; row < m; ++row) {
      u64& indexes = metadata.emplace_back();
      for (unsigned j = 0; j < depth; ++j) b_rows.push_back(j);
      // A chunk has two stored units of four.
      const unsigned per_chunk = stored_bits == 32 ? 1 : stored_bits == 4 ? 4 : 2;
      for (unsigned chunk = 0; is_sparse && chunk < depth / per_chunk; ++chunk) {
        const unsigned low = stored_bits == 32 ? random() % 2 * 2 : random() % 3;
        const unsigned high = stored_bits == 32 ? low + 1 : low + 1 + random() % (3 - low);
        indexes |= u64{low | high << 2} << (4 * chunk);
        const std::vector<unsigned> picked = per_chunk == 1 ? std::vector{low / 2}
                                             : per_chunk == 2
                                                 ? std::vector{low, high}
                                                 : std::vector{2 * low, 2 * low + 1, 2 * high, 2 * high + 1};
        for (unsigned i = 0; i < per_chunk; ++i)
          b_rows[row * depth + chunk * per_chunk + i] = chunk * 2 * per_chunk + picked[i];
      }
    }
  }

  [[nodiscard]] unsigned b_depth() const { return is_sparse ? 2 * depth : depth; }
  [[nodiscard]] unsigned bits() const {
    return type == "tf32" ? 32 : type == "b1" ? 1 : reference::width_of_type(type);
  }
  [[nodiscard]] u32 bits_of(int value) const { return type == "b1" ? value : encoded(type, value); }
  [[nodiscard]] int product(unsigned row, unsigned column, unsigned first = 0, unsigned count = 256) const {
    int sum = 0;
    for (unsigned j = first; j < std::min(depth, first + count); ++j)
      sum += a[row * depth + j] * b[column * b_depth() + b_rows[row * depth + j]];
    return sum;
  }
  /// Stores rows of A, or columns of B, as the rows of a matrix in shared memory.
  void store(bool is_a, const Layout& layout, unsigned first, unsigned count, std::span<u32> tile) const {
    const unsigned length = is_a ? depth : b_depth();
    for (unsigned row = 0; row < count; ++row) {
      for (unsigned k = 0; k < length; ++k) {
        put_bits(tile, (is_a ? 0 : 8 * b_start) + layout.position(row, k, stored_bits, bits()), bits(),
                 bits_of((is_a ? a : b)[(first + row) * length + k]));
      }
    }
  }

  std::string type;
  unsigned stored_bits, depth, m, n;
  bool is_sparse;
  std::vector<int> a, b;
  std::vector<unsigned> b_rows;
  std::vector<u64> metadata;
};

/// What one block is given: its shared memory, and some words for each of its 128 threads.
struct BlockInput {
  std::array<u32, tile_bytes / 4> tile{};
  std::array<std::array<u32, words_per_thread>, 128> words{};
};

std::string registers(const char* name, unsigned first, unsigned count) {
  std::vector<std::string> names;
  for (unsigned i = first; i < first + count; ++i) names.push_back(fmt::format("%{}{}", name, i));
  return fmt::format("{{{}}}", fmt::join(names, ","));
}

/// Runs `body` with a thread's words in %w0 and up, and the descriptors in %d0 and %d1. Returns each thread's %w0 to
/// %w31 afterwards.
std::vector<u32> run_with_operands(const std::string& body, const std::vector<BlockInput>& blocks, u64 a_descriptor,
                                   u64 b_descriptor, const char* gpu_name) {
  std::string load, store;
  for (unsigned i = 0; i < words_per_thread; ++i) {
    load += fmt::format("ld.global.u32 %w{}, [%d2+{}];", i, tile_bytes + 4 * i);
    store += fmt::format("st.global.u32 [%d2+{}], %w{};", 4 * i, i);
  }
  const std::string text = fmt::format(
      R"(
      .reg .b32 %w<{words}>;
      mad.wide.u32 %a, %ctaid.x, {input_bytes}, %a;
      mul.lo.u32 %r0, %tid.x, 16; mov.u32 %r1, tile;
    fill:
      cvt.u64.u32 %d2, %r0; add.u64 %d2, %d2, %a; add.u32 %r2, %r1, %r0;
      ld.global.v4.u32 {{%w0,%w1,%w2,%w3}}, [%d2]; st.shared.v4.u32 [%r2], {{%w0,%w1,%w2,%w3}};
      add.u32 %r0, %r0, 2048; setp.lt.u32 %p0, %r0, {tile_bytes}; @%p0 bra fill;
      fence.proxy.async; bar.sync 0;
      bfe.u32 %r1, %r1, 4, 14; cvt.u64.u32 %d3, %r1; add.u64 %d0, %d3, {a}; add.u64 %d1, %d3, {b};
      mad.wide.u32 %d2, %tid.x, {thread_bytes}, %a; {load}
      {body}
      mad.wide.u32 %d2, %t, {thread_bytes}, %b; {store})",
      fmt::arg("words", words_per_thread), fmt::arg("input_bytes", sizeof(BlockInput)),
      fmt::arg("tile_bytes", tile_bytes), fmt::arg("a", static_cast<s64>(a_descriptor)),
      fmt::arg("b", static_cast<s64>(b_descriptor + b_start / 16)), fmt::arg("thread_bytes", 4 * words_per_thread),
      fmt::arg("load", load), fmt::arg("body", body), fmt::arg("store", store));
  Gpu gpu(kernel_with(text, ".extern .shared .align 1024 .b8 tile[]; .shared .align 8 .b64 done; .shared .b32 slot;"),
          {.gpu = *find_gpu_model(gpu_name)});
  const auto count = static_cast<u32>(blocks.size());
  const std::span<u32> output = gpu.zeros<u32>(std::size_t{count} * 128 * words_per_thread);
  expect_clean(gpu.run("k",
                       {.grid = {count}, .block = {128}, .cluster = Dim3{count}, .dynamic_shared_bytes = tile_bytes},
                       gpu.upload(blocks), output));
  return copy_of(output);
}

Layout random_layout(bool may_transpose, std::mt19937_64& random) {
  return {16U << random() % 4, may_transpose && random() % 2 == 0};
}

// The accumulators are %w0 and up, A is in %w24 to %w27, and its metadata in %w28.
void check_wgmma(const std::string& type, const std::string& result, bool is_sparse, bool a_in_registers,
                 std::mt19937_64& random) {
  const unsigned stored_bits = type == "b1" ? 1 : type == "tf32" ? 32 : reference::width_of_type(type);
  const Factors factors(type, stored_bits, 64, 8 * (1 + random() % 4), is_sparse, random);
  const Layout a = random_layout(stored_bits == 16 && !a_in_registers, random),
               b = random_layout(stored_bits == 16, random);
  const bool is_float = result != "s32", negates = is_float && random() % 2 == 0, accumulates = random() % 2 == 0;
  const unsigned selector = stored_bits >= 16 ? random() % 2 : 0, per_register = result == "f16" ? 2 : 1;
  std::vector<BlockInput> input(1);
  factors.store(true, a, 0, 64, input[0].tile);
  factors.store(false, b, 0, factors.n, input[0].tile);
  std::vector<u32> expected;
  for (unsigned thread = 0; thread < 128; ++thread) {
    std::array<u32, words_per_thread>& words = input[0].words[thread];
    const unsigned top = thread / 32 * 16 + thread % 32 / 4, quad = thread % 4, per_word = 32 / stored_bits;
    for (unsigned i = 0; i < 4 * per_word; ++i) {
      const unsigned reg = i / per_word, k = (reg / 2 * 4 + quad) * per_word + i % per_word;
      put_bits(words, 24 * 32 + i * stored_bits, stored_bits,
               factors.bits_of(factors.a[(top + reg % 2 * 8) * factors.depth + k]));
    }
    const auto half = [&](unsigned row) { return factors.metadata[row] >> (quad % 2 * 16) & 0xffff; };
    words[28] = stored_bits == 8       ? factors.metadata[top + quad % 2 * 8] >> (quad / 2 * 32)
                : quad / 2 == selector ? half(top) | half(top + 8) << 16
                                       : 0;
    std::array<u32, words_per_thread> sums = words;
    for (unsigned i = 0; i < factors.n / 2; ++i) {
      const int before = static_cast<int>(random() % 9),
                product = factors.product(top + i / 2 % 2 * 8, i / 4 * 8 + quad * 2 + i % 2);
      const unsigned width = 32 / per_register;
      put_bits(words, u64{i} * width, width, encoded(result, before));
      put_bits(sums, u64{i} * width, width,
               encoded(result, (accumulates ? before : 0) + (negates ? -product : product)));
    }
    expected.insert(expected.end(), sums.begin(), sums.end());
  }
  std::string operands = fmt::format("{}, {}, %d1, {}{:d}", registers("w", 0, factors.n / 2 / per_register),
                                     a_in_registers ? registers("w", 24, 4) : "%d0",
                                     is_sparse ? fmt::format("%w28, {}, ", selector) : "", accumulates);
  if (is_float) operands += negates ? ", -1, 1" : ", 1, 1";
  if (stored_bits == 16 && !a_in_registers) operands += fmt::format(", {:d}", a.is_transposed);
  if (stored_bits == 16) operands += fmt::format(", {:d}", b.is_transposed);
  const std::string wgmma =
      fmt::format("wgmma.mma_async{}.sync.aligned.m64n{}k{}.{}.{}.{}{} {};", is_sparse ? ".sp" : "", factors.n,
                  factors.b_depth(), result, type, type, type == "b1" ? ".and.popc" : "", operands);
  const std::string body =
      "wgmma.fence.sync.aligned;" + wgmma + "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";
  EXPECT_TRUE(run_with_operands(body, input, a.descriptor(false), b.descriptor(false), "h100") == expected)
      << wgmma << " with swizzles of " << a.swizzle_bytes << " and " << b.swizzle_bytes;
}

TEST(Wgmma, MultipliesEveryTypeInEveryLayout) {
  std::mt19937_64 random(1);
  const std::vector<std::pair<std::string, std::string>> types{{"f16", "f32"},  {"f16", "f16"},  {"bf16", "f32"},
                                                               {"tf32", "f32"}, {"e4m3", "f32"}, {"e5m2", "f16"},
                                                               {"s8", "s32"},   {"u8", "s32"},   {"b1", "s32"}};
  for (const auto& [type, result] : types) {
    for (unsigned i = 0; i < 24; ++i) check_wgmma(type, result, i % 2 == 1 && type != "b1", i % 4 >= 2, random);
  }
}

struct TensorCase {
  const char* kind;
  const char* type;
  u32 type_code;
  unsigned stored_bits;
  unsigned scale_blocks = 0;
};

struct TensorShape {
  unsigned m, blocks;
  bool is_weight_stationary = false;
};

// A thread's words are a lane of tensor memory: A in columns 0 to 7, the metadata in 8 and 9, and the scales from 12
// and from 16. The result starts at column 32.
void check_tcgen05(const TensorCase& form, const TensorShape& shape, bool is_sparse, bool a_in_tensor_memory,
                   std::mt19937_64& random) {
  const unsigned rows = shape.m / shape.blocks;
  const bool uses_half = rows == 64 && !shape.is_weight_stationary && (shape.blocks == 1 || is_sparse);
  const unsigned parts = uses_half ? 1 : 128 / rows, columns = 32, n = columns * parts;
  if (shape.is_weight_stationary && n < 64) return;
  const Factors factors(form.type, form.stored_bits, shape.m, n, is_sparse, random);
  const bool may_transpose = factors.bits() >= 8 && !(is_sparse && form.stored_bits == 8);
  Layout a = random_layout(may_transpose && !a_in_tensor_memory && rows * form.stored_bits <= 1024, random);
  Layout b = random_layout(may_transpose && n * form.stored_bits <= 1024, random);
  for (Layout* layout : {&a, &b}) {
    if (layout->is_transposed && form.stored_bits == 32) *layout = {128, true, true};
  }
  const bool is_integer = form.type == std::string("s8");
  const unsigned scale_byte = form.scale_blocks == 0 ? 0 : random() % (4 / form.scale_blocks) * form.scale_blocks;
  const unsigned selector = is_sparse && form.stored_bits >= 16 ? random() % 2 : 0;
  const auto scale_of = [](unsigned index, unsigned block) { return (index + block) % 3; };

  std::vector<BlockInput> input(shape.blocks);
  std::vector<u32> expected;
  for (unsigned rank = 0; rank < shape.blocks; ++rank) {
    factors.store(true, a, rank * rows, rows, input[rank].tile);
    factors.store(false, b, rank * n / shape.blocks, n / shape.blocks, input[rank].tile);
    for (unsigned lane = 0; lane < 128; ++lane) {
      const unsigned own_row = uses_half ? lane / 32 * 16 + lane % 16 : lane % rows, row = rank * rows + own_row;
      const unsigned first_column = uses_half ? 0 : lane / rows * columns;
      std::array<u32, words_per_thread>& words = input[rank].words[lane];
      for (unsigned k = 0; k < factors.depth; ++k) {
        const unsigned shift = factors.bits() == 4 && form.stored_bits == 8 ? 2 : 0;
        put_bits(words, k * form.stored_bits + shift, factors.bits(),
                 factors.bits_of(factors.a[row * factors.depth + k]));
      }
      const auto half = [&](unsigned of) { return factors.metadata[of] >> (row / 8 % 2 * 16) & 0xffff; };
      if (form.stored_bits >= 16) words[8 + selector] = half(row & ~8U) | half(row | 8) << 16;
      if (form.stored_bits < 16) std::memcpy(&words[8], &factors.metadata[row], sizeof(u64));
      for (unsigned block = 0; block < form.scale_blocks; ++block) {
        words[12 + own_row / 32] |= (127 + scale_of(row, block)) << (8 * (scale_byte + block));
        words[16] |= (127 + scale_of(first_column + lane % 32, block)) << (8 * (scale_byte + block));
      }
      for (unsigned column = first_column; column < first_column + columns; ++column) {
        int sum = form.scale_blocks == 0 ? factors.product(row, column) : 0;
        for (unsigned block = 0; block < form.scale_blocks; ++block) {
          const unsigned length = factors.depth / form.scale_blocks;
          sum += factors.product(row, column, block * length, length) *
                 (1 << (scale_of(row, block) + scale_of(column, block)));
        }
        expected.push_back(uses_half && lane % 32 >= 16 ? 0 : encoded(is_integer ? "s32" : "f32", 2 * sum));
      }
    }
  }

  u32 descriptor = (is_sparse ? 4 : 0) | form.type_code << 7 | form.type_code << 10 | (a.is_transposed ? 1U << 15 : 0) |
                   (b.is_transposed ? 1U << 16 : 0) | n / 8 << 17 | shape.m / 16 << 24;
  descriptor |=
      form.scale_blocks == 0 ? selector | (is_integer ? 2 : 1) << 4 : scale_byte << 4 | 1U << 23 | scale_byte << 29;
  const std::string group = fmt::format("cta_group::{}", shape.blocks);
  const std::string mma =
      fmt::format("tcgen05.mma{}{}.{}.kind::{} [%r3+32], {}, %d1, {}{}{}", shape.is_weight_stationary ? ".ws" : "",
                  is_sparse ? ".sp" : "", group, form.kind, a_in_tensor_memory ? "[%r3]" : "%d0",
                  is_sparse ? "[%r3+8], " : "", descriptor, form.scale_blocks == 0 ? "" : ", [%r3+12], [%r3+16]");
  const std::string body = fmt::format(
      R"(setp.lt.u32 %p1, %tid.x, 32; setp.eq.u32 %p2, %tid.x, 0; setp.eq.u32 %p3, %t, 0; mov.u32 %r5, 0;
      @%p1 tcgen05.alloc.{group}.sync.aligned.shared::cta.b32 [slot], 64;
      @%p2 mbarrier.init.shared.b64 [done], 1;
      bar.sync 0; ld.shared.u32 %r3, [slot]; and.b32 %r4, %tid.x, 96; mad.lo.u32 %r4, %r4, 65536, %r3;
      tcgen05.st.sync.aligned.32x32b.x32.b32 [%r4], {words};
      tcgen05.st.sync.aligned.32x32b.x32.b32 [%r4+32], {{{zeros}}};
      tcgen05.wait::st.sync.aligned; barrier.cluster.arrive; barrier.cluster.wait;
      @%p3 {mma}, 0; @%p3 {mma}, 1;
      @%p3 tcgen05.commit.{group}.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [done], {mask};
    again: mbarrier.try_wait.parity.shared.b64 %p4, [done], 0; @!%p4 bra again;
      tcgen05.ld.sync.aligned.32x32b.x32.b32 {words}, [%r4+32];
      tcgen05.wait::ld.sync.aligned; barrier.cluster.arrive; barrier.cluster.wait;
      @%p1 tcgen05.dealloc.{group}.sync.aligned.b32 %r3, 64;)",
      fmt::arg("group", group), fmt::arg("words", registers("w", 0, 32)), fmt::arg("mma", mma),
      fmt::arg("zeros", fmt::join(std::vector<const char*>(32, "%r5"), ",")),
      fmt::arg("mask", (1 << shape.blocks) - 1));
  EXPECT_TRUE(run_with_operands(body, input, a.descriptor(true), b.descriptor(true), "b200") == expected)
      << mma << " with M = " << shape.m << " and swizzles of " << a.swizzle_bytes << " and " << b.swizzle_bytes;
}

TEST(Tcgen05, MultipliesEveryKindInEveryLayout) {
  std::mt19937_64 random(2);
  const std::vector<TensorCase> forms{{"f16", "f16", 0, 16},
                                      {"f16", "bf16", 1, 16},
                                      {"tf32", "tf32", 2, 32},
                                      {"i8", "s8", 1, 8},
                                      {"f8f6f4", "e5m2", 1, 8},
                                      {"f8f6f4", "e2m3", 3, 8},
                                      {"f8f6f4", "e2m1", 5, 8},
                                      {"mxf8f6f4.block_scale", "e4m3", 0, 8, 1},
                                      {"mxf4.block_scale", "e2m1", 1, 4, 2},
                                      {"mxf4nvf4.block_scale.block16", "e2m1", 1, 4, 4}};
  const std::vector<TensorShape> shapes{{128, 1}, {256, 2}, {128, 2}, {64, 1}, {64, 1, true}, {32, 1, true}};
  for (const TensorCase& form : forms) {
    for (const TensorShape& shape : shapes) {
      if (form.scale_blocks != 0 && shape.m < 128) continue;
      for (unsigned i = 0; i < 4; ++i) check_tcgen05(form, shape, i % 2 == 1, i >= 2, random);
    }
  }
}

// Each shape is given as CuTe gives it: the strides, in words of a 16-lane tile, of the bits of a lane and of a
// register.
TEST(Tcgen05, LoadsEveryShape) {
  struct Shape {
    const char* form;
    const char* extra_operand;
    std::array<u32, 5> lane_strides;
    std::array<u32, 3> register_strides;
  };
  constexpr u32 row = words_per_thread;
  for (const Shape& shape : {Shape{"16x64b.x8", "", {8 * row, 1, row, 2 * row, 4 * row}, {2, 4, 8}},
                             Shape{"16x128b.x4", "", {1, 2, row, 2 * row, 4 * row}, {8 * row, 4, 8}},
                             Shape{"16x256b.x2", "", {2, 4, row, 2 * row, 4 * row}, {1, 8 * row, 8}},
                             Shape{"16x32bx2.x8", ", 12", {row, 2 * row, 4 * row, 8 * row, 12}, {1, 2, 4}}}) {
    std::vector<BlockInput> input(1);
    for (u32 word = 0; word < 128 * row; ++word) input[0].words[word / row][word % row] = word;
    const std::string body = fmt::format(
        R"(setp.lt.u32 %p1, %tid.x, 32; @%p1 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [slot], 32;
        bar.sync 0; ld.shared.u32 %r3, [slot]; and.b32 %r4, %tid.x, 96; mad.lo.u32 %r4, %r4, 65536, %r3;
        tcgen05.st.sync.aligned.32x32b.x32.b32 [%r4], {}; tcgen05.wait::st.sync.aligned;
        tcgen05.ld.sync.aligned.{}.b32 {}, [%r4+0x100000]{}; tcgen05.wait::ld.sync.aligned;
        bar.sync 0; @%p1 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r3, 32;)",
        registers("w", 0, 32), shape.form, registers("w", 0, 8), shape.extra_operand);
    const std::vector<u32> output = run_with_operands(body, input, 0, 0, "b200");
    for (u32 thread = 0; thread < 128; ++thread) {
      for (u32 reg = 0; reg < 8; ++reg) {
        u32 word = (thread / 32 * 32 + 16) * row;
        for (const unsigned bit : EachLane(thread % 32)) word += shape.lane_strides[bit];
        for (const unsigned bit : EachLane(reg)) word += shape.register_strides[bit];
        ASSERT_EQ(output[thread * row + reg], word) << shape.form;
      }
    }
  }
}

}  // namespace
}  // namespace warpgauge::engine
