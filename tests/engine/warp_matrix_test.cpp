// mma, mma.sp, ldmatrix and stmatrix as PTX. The layouts here are those of the PTX manual's formulas, and of CuTe's
// traits where the manual only has a figure.

#include <fmt/format.h>

#include "gpu.hpp"
#include "tensor_reference.hpp"

namespace warpgauge::engine::reference {
namespace {

/// Word 32 * i + lane is register %vi of that lane.
using WarpRegisters = std::vector<u32>;
constexpr unsigned register_count = 16, first_a = 4, first_b = 8, metadata = 12, a_scales = 13, b_scales = 14;

std::string register_list(unsigned first, unsigned count) {
  std::string list;
  for (unsigned i = first; i < first + count; ++i) list += fmt::format("{}%v{}", i == first ? "" : ", ", i);
  return "{" + list + "}";
}

/// A kernel that loads the registers from its first buffer, runs `body`, and stores the first four to its second.
std::string kernel_around(const std::string& body) {
  std::string text = ".reg .b32 %v<16>; mad.wide.u32 %d0, %t, 4, %a; mad.wide.u32 %d1, %t, 4, %b;";
  for (unsigned i = 0; i < register_count; ++i) text += fmt::format("ld.global.b32 %v{}, [%d0+{}];", i, 128 * i);
  text += body;
  for (unsigned i = 0; i < 4; ++i) text += fmt::format("st.global.b32 [%d1+{}], %v{};", 128 * i, i);
  return kernel_with(text, ".shared .align 16 .b8 tile[512];");
}

WarpRegisters run_on_warp(const std::string& body, const WarpRegisters& registers, const Options& options = {}) {
  Gpu gpu(kernel_around(body), options);
  const auto results = gpu.zeros<u32>(std::size_t{4} * warp_size);
  expect_clean(gpu.run("k", {{1}, {warp_size}}, gpu.upload(registers), results));
  return copy_of(results);
}

struct Mma {
  Form form;
  std::string kind;
  unsigned selector = 0, byte = 0, thread = 0;

  [[nodiscard]] unsigned slot_bits() const {
    return kind.find("f8f6f4") != std::string::npos ? 8 : width_of_type(form.a);
  }
  [[nodiscard]] unsigned b_rows() const { return form.is_sparse ? 2 * form.k : form.k; }

  [[nodiscard]] std::string text() const {
    const std::string sums = register_list(0, form.d == "f16" ? 2 : 4);
    const bool is_scaled = form.scale_blocks != 0;
    return fmt::format(
        "mma{}.sync.aligned.m16n8k{}.row.col{}{}.{}.{}.{}.{}{} {}, {}, {}, {}{}{};",
        !form.is_sparse ? ""
        : selector == 1 ? ".sp"
                        : ".sp::ordered_metadata",
        b_rows(), kind.empty() ? "" : ".kind::" + kind,
        is_scaled ? fmt::format(".block_scale.scale_vec::{}X", form.scale_blocks) : "", form.d, form.a, form.b, form.d,
        is_scaled ? "." + form.scale : "", sums, register_list(first_a, form.k * slot_bits() / 64),
        register_list(first_b, b_rows() * slot_bits() / 128), sums,
        form.is_sparse ? fmt::format(", %v{}, {}", metadata, selector) : "",
        is_scaled
            ? fmt::format(", %v{0}, {{{2}, {3}}}, %v{1}, {{{2}, {4}}}", a_scales, b_scales, byte, thread % 2, thread)
            : "");
  }
};

void put(WarpRegisters& registers, unsigned reg, unsigned lane, unsigned shift, unsigned bits, u32 value) {
  u32& word = registers[reg * warp_size + lane];
  word = (word & ~(low_mask(bits) << shift)) | value << shift;
}

void put_accumulators(WarpRegisters& registers, const std::string& type, const std::vector<u32>& matrix) {
  const unsigned bits = width_of_type(type);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    for (unsigned i = 0; i < 4; ++i)
      put(registers, i * bits / 32, lane, i * bits % 32, bits,
          matrix[(lane / 4 + i / 2 * 8) * 8 + lane % 4 * 2 + i % 2]);
  }
}

void put_metadata(WarpRegisters& registers, const Mma& mma, const Problem& problem) {
  const unsigned bits = mma.slot_bits(),
                 per_chunk = bits == 32  ? 1
                             : bits == 4 ? 4
                                         : 2,
                 chunks = mma.form.k / per_chunk;
  const unsigned lanes = chunks / 4;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    if (lane % 4 / lanes != mma.selector) continue;
    for (unsigned nibble = 0, t = lane % lanes; nibble < 8; ++nibble) {
      const unsigned row = lane / 4 + 8 * (bits >= 16 ? nibble / 4 : t % 2);
      const unsigned chunk = bits >= 16 ? 4 * t + nibble % 4 : t / 2 * 8 + nibble;
      const u8* rows = &problem.b_rows[row * mma.form.k + chunk * per_chunk];
      const u32 code = bits == 32  ? (rows[0] % 2 == 0 ? 0b0100 : 0b1110)
                       : bits == 4 ? rows[0] % 8 / 2 + rows[2] % 8 / 2 * 4
                                   : rows[0] % 4 + rows[1] % 4 * 4;
      put(registers, metadata, lane, 4 * nibble, 4, code);
    }
  }
}

/// Whatever the instruction does not select is random.
WarpRegisters registers_for(const Mma& mma, const Problem& problem, std::mt19937_64& random) {
  const Form& form = mma.form;
  WarpRegisters registers(std::size_t{register_count} * warp_size);
  std::ranges::generate(registers, std::ref(random));
  put_accumulators(registers, form.d, problem.c);
  const unsigned bits = mma.slot_bits(), per_word = 32 / bits;
  const auto padded = [&](const std::string& type, u32 value) {
    return bits == 8 && type == "e2m1" ? value << 2 : value;
  };
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const unsigned g = lane / 4, t = lane % 4;
    for (unsigned i = 0; i < 4 * per_word; ++i) {
      const unsigned reg = i / per_word, along = t * per_word + i % per_word;
      const unsigned column = reg / 2 * 4 * per_word + along, row = reg * 4 * per_word + along;
      if (column < form.k)
        put(registers, first_a + reg, lane, i * bits % 32, bits,
            padded(form.a, problem.a[(g + reg % 2 * 8) * form.k + column]));
      if (row < mma.b_rows())
        put(registers, first_b + reg, lane, i * bits % 32, bits, padded(form.b, problem.b[row * 8 + g]));
    }
    for (unsigned block = 0; block < form.scale_blocks; ++block) {
      const unsigned shift = 8 * (mma.byte + block);
      if (t / 2 == mma.thread % 2)
        put(registers, a_scales, lane, shift, 8, problem.a_scales[(g + t % 2 * 8) * form.scale_blocks + block]);
      if (t == mma.thread) put(registers, b_scales, lane, shift, 8, problem.b_scales[block * 8 + g]);
    }
  }
  if (form.is_sparse) put_metadata(registers, mma, problem);
  return registers;
}

void expect_as_reference(const std::vector<Mma>& instructions) {
  std::mt19937_64 random(3);
  for (const Mma& mma : instructions) {
    for (const Values values : all_values) {
      const Problem problem(mma.form, 16, 8, values, random);
      const WarpRegisters registers = registers_for(mma, problem, random);
      WarpRegisters expected(registers.begin(), registers.begin() + std::ptrdiff_t{4} * warp_size);
      put_accumulators(expected, mma.form.d, problem.result());
      for (const Isa isa : usable_isas()) {
        const Options options{.gpu = gpu_model_for(mma.form.architecture), .threads = 1, .isa = isa};
        ASSERT_EQ(run_on_warp(mma.text(), registers, options), expected)
            << mma.text() << " with values " << static_cast<int>(values) << " on ISA " << static_cast<int>(isa);
      }
    }
  }
}

constexpr matrix::Family warp_level = matrix::Family::mma;

TEST(Mma, DenseFormsSumAsTheModelledGpuDoes) {
  expect_as_reference({
      {{80, warp_level, "f16", "f16", "f32", 16, 8, 24}},
      {{90, warp_level, "f16", "f16", "f32", 16, 16, 25}},
      {{90, warp_level, "f16", "f16", "f32", 8, 8, 25}},
      {{90, warp_level, "f16", "f16", "f16", 16, 16, 25}},
      {{86, warp_level, "bf16", "bf16", "f32", 16, 8, 24}},
      {{100, warp_level, "bf16", "bf16", "f32", 16, 16, 25}},
      {{80, warp_level, "tf32", "tf32", "f32", 8, 4, 24}},
      {{90, warp_level, "tf32", "tf32", "f32", 8, 8, 25}},
      {{89, warp_level, "e4m3", "e5m2", "f32", 32, 16, 13}},
      {{90, warp_level, "e4m3", "e5m2", "f32", 32, 16, 25}},
      {{120, warp_level, "e4m3", "e4m3", "f16", 32, 32, 25}},
      {{120, warp_level, "e2m1", "e3m2", "f32", 32, 32, 25}, "f8f6f4"},
      {{120, warp_level, "e2m3", "e2m1", "f16", 32, 32, 25}, "f8f6f4"},
  });
}

TEST(Mma, SparseFormsFollowTheirMetadata) {
  expect_as_reference({
      {{90, warp_level, "f16", "f16", "f32", 8, 8, 25, true}, "", 3},
      {{80, warp_level, "f16", "f16", "f16", 16, 8, 24, true}, "", 1},
      {{90, warp_level, "bf16", "bf16", "f32", 16, 16, 25, true}},
      {{90, warp_level, "tf32", "tf32", "f32", 4, 4, 25, true}, "", 2},
      {{90, warp_level, "tf32", "tf32", "f32", 8, 8, 25, true}, "", 1},
      {{90, warp_level, "s8", "u8", "s32", 16, 0, 0, true}, "", 1},
      {{90, warp_level, "u8", "s8", "s32", 32, 0, 0, true}},
      {{80, warp_level, "s4", "u4", "s32", 32, 0, 0, true}, "", 1},
      {{80, warp_level, "u4", "s4", "s32", 64, 0, 0, true}},
      {{89, warp_level, "e5m2", "e4m3", "f32", 32, 16, 13, true}},
      {{90, warp_level, "e4m3", "e4m3", "f32", 32, 16, 25, true}},
      {{120, warp_level, "e2m1", "e4m3", "f32", 32, 32, 25, true}, "f8f6f4"},
  });
}

TEST(Mma, BlockScalesFollowTheirSelectors) {
  for (const bool is_sparse : {false, true}) {
    expect_as_reference({
        {{120, warp_level, "e4m3", "e2m1", "f32", 32, 32, 25, is_sparse, 1}, "mxf8f6f4", 0, 3, 1},
        {{120, warp_level, "e2m1", "e2m1", "f32", 64, 64, 35, is_sparse, 2}, "mxf4", 0, 2, 2},
        {{120, warp_level, "e2m1", "e2m1", "f32", 64, 64, 35, is_sparse, 2}, "mxf4nvf4"},
        {{120, warp_level, "e2m1", "e2m1", "f32", 64, 64, 35, is_sparse, 4, "ue4m3"}, "mxf4nvf4", 0, 0, 3},
    });
  }
}

std::vector<std::string> findings_of(const std::string& body) {
  Gpu gpu(kernel_around(body));
  return described(gpu.run("k", {{1}, {warp_size}}, gpu.zeros<u32>(std::size_t{register_count} * warp_size),
                           gpu.zeros<u32>(std::size_t{4} * warp_size)));
}

/// Loads a register from shared memory that nothing has written, in the lanes whose position in their quad is in a
/// range.
std::string undefine(unsigned reg, unsigned first, unsigned count) {
  return fmt::format(
      "and.b32 %r0, %t, 3; sub.u32 %r0, %r0, {}; setp.lt.u32 %p0, %r0, {}; @%p0 ld.shared.b32 %v{}, [tile];", first,
      count, reg);
}

TEST(Mma, OnlyMetadataAndScalesThatAreUsedMustBeInitialized) {
  const auto is_uninitialized = testing::ElementsAre(testing::StartsWith("uninitialized-read"));
  const std::string sparse = Mma{{90, warp_level, "f16", "f16", "f32", 16, 16, 25, true}, "", 1}.text();
  EXPECT_THAT(findings_of(undefine(metadata, 0, 2) + sparse), testing::IsEmpty());
  EXPECT_THAT(findings_of(undefine(metadata, 3, 1) + sparse), is_uninitialized);
  const std::string scaled = Mma{{120, warp_level, "e2m1", "e2m1", "f32", 64, 64, 35, false, 2}, "mxf4"}.text();
  EXPECT_THAT(findings_of(undefine(a_scales, 2, 2) + undefine(b_scales, 1, 3) + scaled), testing::IsEmpty());
  EXPECT_THAT(findings_of(undefine(a_scales, 0, 4) + scaled), is_uninitialized);
  EXPECT_THAT(findings_of(undefine(b_scales, 0, 4) + scaled), is_uninitialized);
}

TEST(Mma, FormsThatNoGpuHasAreUnsupported) {
  for (const std::string& text : {Mma{{90, warp_level, "f16", "f16", "f32", 16, 16, 25, true}, "", 2}.text(),
                                  Mma{{120, warp_level, "e2m1", "e2m1", "f32", 64}}.text(),
                                  Mma{{120, warp_level, "e2m1", "e2m1", "f32", 64, 64, 35, false, 4}, "mxf4"}.text(),
                                  std::string("ldmatrix.sync.aligned.m16n16.x1.shared.b8 {%v0, %v1}, [tile];")}) {
    EXPECT_THAT(findings_of(text),
                testing::ElementsAre(testing::AllOf(testing::StartsWith("unsupported"),
                                                    testing::HasSubstr(text.substr(0, text.find(' '))))));
  }
}

/// Lane i has the address of line i of the tile in %r0.
constexpr const char* line_addresses = "mov.u32 %r0, tile; mad.lo.u32 %r0, %t, 16, %r0;";

/// Returns an element of the line that registers 4 to 7 of a lane hold.
u32 element_of_line(const WarpRegisters& registers, unsigned line, unsigned index, unsigned bits) {
  u32 value = 0;
  for (unsigned bit = index * bits, i = 0; i < bits; ++i, ++bit)
    value |= (registers[(4 + bit / 32) * warp_size + line] >> bit % 32 & 1) << i;
  return value;
}

WarpRegisters random_registers() {
  WarpRegisters registers(std::size_t{register_count} * warp_size);
  std::ranges::generate(registers, std::mt19937(4));
  return registers;
}

TEST(MatrixTransfer, LoadsBytesAndPackedElements) {
  const WarpRegisters registers = random_registers();
  for (const auto& [type, bits] : {std::pair{"b8", 8U}, {"b8x16.b6x16_p32", 6U}, {"b8x16.b4x16_p64", 4U}}) {
    // The padding of a line stays uninitialized.
    std::string fill = line_addresses;
    for (unsigned i = 0; i < bits / 2; ++i) fill += fmt::format("st.shared.b32 [%r0+{}], %v{};", 4 * i, 4 + i);
    for (const unsigned count : {1, 2, 4}) {
      for (const bool is_square : {false, true}) {
        if (is_square ? count == 1 : bits == 8) continue;
        const std::string load =
            fmt::format("ldmatrix.sync.aligned.{}.x{}.shared.{} {}, [%r0];", is_square ? "m16n16.trans" : "m8n16",
                        is_square ? count / 2 : count, type, register_list(0, count));
        WarpRegisters expected(registers.begin(), registers.begin() + std::ptrdiff_t{4} * warp_size);
        for (unsigned i = 0; i < count * 4 * warp_size; ++i) {
          const unsigned reg = i / 128, lane = i / 4 % 32, along = i % 16;
          put(expected, reg, lane, i % 4 * 8, 8,
              is_square ? element_of_line(registers, reg / 2 * 16 + along, lane / 4 + reg % 2 * 8, bits)
                        : element_of_line(registers, reg * 8 + lane / 4, along, bits));
        }
        EXPECT_EQ(run_on_warp(fill + "bar.sync 0;" + load, registers), expected) << load;
      }
    }
  }
}

TEST(MatrixTransfer, StoresBytesTransposed) {
  const WarpRegisters registers = random_registers();
  for (const unsigned count : {1, 2, 4}) {
    const std::string body = fmt::format(
        "{} st.shared.v4.b32 [%r0], {{0, 0, 0, 0}}; bar.sync 0; stmatrix.sync.aligned.m16n8.x{}.trans.shared.b8 [%r0], "
        "{};"
        "bar.sync 0; ld.shared.v4.b32 {}, [%r0];",
        line_addresses, count, register_list(4, count), register_list(0, 4));
    WarpRegisters expected(std::size_t{4} * warp_size);
    for (unsigned line = 0; line < 8 * count; ++line) {
      for (unsigned column = 0; column < 16; ++column) {
        const u32 word = registers[(4 + line / 8) * warp_size + column % 8 * 4 + line % 8 / 2];
        put(expected, column / 4, line, column % 4 * 8, 8, word >> (column / 8 * 16 + line % 2 * 8) & 0xff);
      }
    }
    EXPECT_EQ(run_on_warp(body, registers), expected) << count;
  }
}

}  // namespace
}  // namespace warpgauge::engine::reference
