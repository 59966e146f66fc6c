// Tensor maps and the boxes that they describe, compared with references that work one element at a time.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "engine/tma/box.hpp"

namespace warpgauge::engine::tma {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Address base = 0x10000000;

/// A 100 by 72 matrix of halves, with a box of 8 rows by 64 columns.
TensorMap matrix() {
  return {.address = base,
          .sizes = {72, 100},
          .strides = {144},
          .box = {64, 8},
          .element_strides = {1, 1},
          .last_dimension = 1,
          .element = Element::f16};
}

/// For each byte of the image that is copied, its address in global memory.
using Sources = std::map<u32, Address>;

Sources sources_of(const Box& box) {
  Sources sources;
  for (const tma::Run& run : box.runs) {
    for (u32 i = 0; i < run.bytes; ++i) sources[run.offset + i] = run.global + i;
  }
  return sources;
}

void add_element(Sources& sources, const TensorMap& map, const std::array<s64, 5>& at, u32 bytes, u32 offset) {
  Address address = map.address;
  for (unsigned i = 0; i < map.rank(); ++i) {
    if (at[i] < 0 || at[i] >= static_cast<s64>(map.sizes[i])) return;
    address += at[i] * (i == 0 ? bytes : map.strides[i - 1]);
  }
  for (u32 i = 0; i < bytes; ++i) sources[offset + i] = address + i;
}

Box locate(const TensorMap& map, Mode mode, std::vector<s32> coordinates, std::vector<u16> info = {}) {
  Box box;
  EXPECT_EQ(problem_with(map), "");
  EXPECT_EQ(locate_box(map, mode, false, coordinates, info, box), "");
  return box;
}

TensorMap random_tensor(std::mt19937& random, unsigned rank) {
  TensorMap map{.address = base, .last_dimension = static_cast<u8>(rank - 1)};
  map.element = std::array{Element::u8, Element::bf16, Element::f32, Element::f64}[random() % 4];
  for (unsigned i = 0; i < rank; ++i) {
    map.sizes[i] = 1 + random() % (i == 0 ? 40 : 5);
    map.element_strides[i] = 1 + random() % 2;
    if (i > 0) map.strides[i - 1] = 16 * (random() % 500);
  }
  return map;
}

TEST(TensorMap, TiledBoxesMatchTheReference) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const unsigned rank = 1 + trial % 5;
    TensorMap map = random_tensor(random, rank);
    const bool is_interleaved = rank >= 3 && random() % 4 == 0;
    if (is_interleaved) map.interleave = Interleave::bytes16;
    map.swizzle = static_cast<Swizzle>(random() % 4);
    const u32 bytes = is_interleaved ? 16 : element_bits(map.element) / 8;
    std::vector<s32> start(rank);
    std::array<u32, 5> counts{}, steps{};
    u32 elements = 1;
    for (unsigned i = 0; i < rank; ++i) {
      const u32 unit = i == 0 ? 16 / bytes : 1;
      map.box[i] = unit * (1 + random() % (i == 0 ? 2 : 3));
      start[i] = static_cast<s32>(unit * (random() % 3) - unit);
      steps[i] = i == 0 && !is_interleaved ? 1 : map.element_strides[i];
      counts[i] = (map.box[i] + steps[i] - 1) / steps[i];
      elements *= counts[i];
    }
    const u32 pitch = std::max(counts[0] * bytes, is_interleaved ? 0 : swizzle_span(map));
    Sources expected;
    for (u32 element = 0; element < elements; ++element) {
      std::array<s64, 5> at{};
      for (u32 i = 0, rest = element; i < rank; rest /= counts[i++])
        at[i] = start[i] + s64{rest % counts[i]} * steps[i];
      add_element(expected, map, at, bytes, element / counts[0] * pitch + element % counts[0] * bytes);
    }
    const Box box = locate(map, Mode::tile, start);
    ASSERT_EQ(sources_of(box), expected) << trial;
    EXPECT_EQ(box.transaction_bytes, elements * bytes);
    EXPECT_EQ(box.shared_bytes, elements / counts[0] * pitch);
    EXPECT_EQ(box.is_whole, expected.size() == box.shared_bytes);
  }
}

// Row r of the image is output pixel `first + r` of a convolution, at one position of the filter.
TEST(TensorMap, Im2colBoxesMatchAConvolution) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 200; ++trial) {
    const unsigned rank = 3 + trial % 3;
    TensorMap map = random_tensor(random, rank);
    const u32 bytes = element_bits(map.element) / 8;
    map.layout = Layout::im2col;
    map.box = {static_cast<u16>(16 / bytes), static_cast<u16>(1 + random() % 24)};
    std::vector<u16> tap(rank - 2);
    std::array<u32, 5> outputs{};
    for (unsigned i = 1; i < rank - 1; ++i) {
      const u32 padding = random() % 2, filter = 1 + random() % (2 * padding + 1);
      map.lower_corner[i - 1] = static_cast<s16>(-padding);
      map.upper_corner[i - 1] = static_cast<s16>(padding - (filter - 1));
      outputs[i] = (map.sizes[i] + 2 * padding - filter) / map.element_strides[i] + 1;
      tap[i - 1] = random() % filter;
    }
    const auto corner_of = [&](u32 pixel) {
      std::array<s64, 5> at{};
      for (unsigned i = 1; i < rank - 1; pixel /= outputs[i++]) {
        at[i] = s64{pixel % outputs[i]} * map.element_strides[i] + map.lower_corner[i - 1];
      }
      at[rank - 1] = pixel;
      return at;
    };
    const u32 first = random() % 8;
    Sources expected;
    for (u32 row = 0; row < map.box[1]; ++row) {
      auto at = corner_of(first + row);
      for (unsigned i = 1; i < rank - 1; ++i) at[i] += tap[i - 1];
      for (at[0] = 0; at[0] < map.box[0]; ++at[0]) add_element(expected, map, at, bytes, row * 16 + at[0] * bytes);
    }
    const auto start = corner_of(first);
    ASSERT_EQ(sources_of(locate(map, Mode::im2col, {start.begin(), start.begin() + rank}, tap)), expected) << trial;
  }
}

std::vector<Address> row_starts(const Box& box) {
  std::vector<Address> starts;
  for (const auto& [offset, address] : sources_of(box)) {
    if (offset % box.row_pitch == 0) starts.push_back(address - base);
  }
  return starts;
}

TEST(TensorMap, GatherTakesFourRowsInTheOrderGiven) {
  TensorMap map = matrix();
  map.box[1] = 1;
  const Box box = locate(map, Mode::gather4, {8, 5, 0, 100, 2});
  EXPECT_THAT(row_starts(box), ElementsAre(5 * 144 + 16, 16, 2 * 144 + 16));
  EXPECT_EQ(box.transaction_bytes, 512);
}

TEST(TensorMap, WideIm2colStaysInOneRowOfEachImage) {
  const TensorMap map{.address = base,
                      .sizes = {64, 3, 2, 2},
                      .strides = {64, 1024, 4096},
                      .box = {64, 3},
                      .element_strides = {1, 1, 1, 1},
                      .last_dimension = 3,
                      .swizzle = Swizzle::bytes64,
                      .layout = Layout::im2col_wide};
  EXPECT_THAT(row_starts(locate(map, Mode::im2col_w, {0, 1, 1, 0}, {1, 0})), ElementsAre(1088, 1152, 5120, 5184));
}

TEST(TensorMap, PaddingOfPackedTypesIsNotCountedAsTransactionBytes) {
  for (const auto& [element, bytes] : {std::pair{Element::b4x16_p64, 8U}, {Element::b6x16_p32, 12U}}) {
    TensorMap map = matrix();
    map.element = element;
    map.sizes[0] = 256;
    map.strides[0] = 256;
    map.box = {128, 2};
    const Box box = locate(map, Mode::tile, {128, 0});
    EXPECT_EQ(box.shared_bytes, 256);
    EXPECT_EQ(box.transaction_bytes, 16 * bytes);
    EXPECT_THAT(box.runs.at(9), testing::FieldsAre(base + 256 + 9 * bytes, 144, bytes));
  }
}

TEST(TensorMap, SwizzlesMatchTheTablesOfTheManual) {
  const auto line = [](Swizzle swizzle, Atomicity atomicity, u32 number) {
    std::string cells;
    for (u32 i = 0; i < 8; ++i) {
      cells += std::to_string(swizzled({.swizzle = swizzle, .atomicity = atomicity}, number * 128 + i * 16) / 16 % 8);
    }
    return cells;
  };
  EXPECT_EQ(line(Swizzle::none, Atomicity::bytes16, 3), "01234567");
  EXPECT_EQ(line(Swizzle::bytes32, Atomicity::bytes16, 3), "10325476");
  EXPECT_EQ(line(Swizzle::bytes64, Atomicity::bytes16, 7), "32107654");
  EXPECT_EQ(line(Swizzle::bytes128, Atomicity::bytes16, 13), "54761032");
  EXPECT_EQ(line(Swizzle::bytes128, Atomicity::bytes32, 7), "67452301");
  EXPECT_EQ(line(Swizzle::bytes128, Atomicity::bytes64, 3), "45670123");
  EXPECT_EQ(swizzled({.swizzle = Swizzle::bytes128, .atomicity = Atomicity::bytes32_flip8}, 128), 128 + 32 + 8);
}

TEST(TensorMap, CanBeBuiltFromZerosByReplacingFields) {
  TensorMap map;
  EXPECT_THAT(problem_with(map), HasSubstr("null"));
  const std::tuple<const char*, unsigned, u64> edits[] = {
      {"global_address", 0, base}, {"rank", 0, 1},           {"box_dim", 0, 64},        {"box_dim", 1, 8},
      {"global_dim", 0, 72},       {"global_dim", 1, 100},   {"global_stride", 0, 144}, {"elemtype", 0, 6},
      {"element_stride", 0, 1},    {"element_stride", 1, 1}, {"global_stride", 4, 16}};
  for (const auto& [name, dimension, value] : edits) replace(map, field_named(name).value(), dimension, value);
  const TensorMap expected = matrix();
  EXPECT_EQ(std::memcmp(&map, &expected, sizeof map), 0);
  replace(map, Field::box_dim, 1, 0x10008);
  EXPECT_THAT(problem_with(map), HasSubstr("boxDim[1]"));
}

TEST(TensorMap, ACorruptedMapIsRefusedOrStaysInsideItsImage) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 3000; ++trial) {
    auto bytes = std::bit_cast<std::array<u8, 128>>(matrix());
    for (int i = 0; i < 2; ++i) bytes[random() % 128] = random() % (trial % 2 == 0 ? 256 : 6);
    const auto map = std::bit_cast<TensorMap>(bytes);
    Box box;
    if (!problem_with(map).empty() || !locate_box(map, Mode::tile, false, std::array{0, -1}, {}, box).empty()) continue;
    for (const tma::Run& run : box.runs) ASSERT_LE(run.offset + run.bytes, box.shared_bytes);
  }
}

TEST(TensorMap, IllegalCopiesAreDescribed) {
  const auto problem = [](Mode mode, bool is_store, std::vector<s32> coordinates) {
    Box box;
    return locate_box(matrix(), mode, is_store, coordinates, {}, box);
  };
  EXPECT_THAT(problem(Mode::tile, false, {0}), HasSubstr("1D copy, but the map has rank 2"));
  EXPECT_THAT(problem(Mode::tile, false, {4, 0}), HasSubstr("multiple of 8"));
  EXPECT_THAT(problem(Mode::tile, true, {0, -1}), HasSubstr("negative"));
  EXPECT_THAT(problem(Mode::im2col, false, {0, 0}), HasSubstr("cuTensorMapEncodeTiled"));
  EXPECT_THAT(problem(Mode::gather4, false, {0, 0, 0, 0, 0}), HasSubstr("one row"));
}

TEST(TensorMap, ValuesAreFilledRoundedAndPacked) {
  std::array<u32, 4> words{};
  const auto image = std::as_writable_bytes(std::span(words));
  const TensorMap tf32{.element = Element::tf32, .fill = Fill::nan};
  fill_out_of_bounds(tf32, image);
  words = {words[0], 0x3f801000, 0x3f803000, 0x3f801001};
  convert_loaded(tf32, image);
  EXPECT_THAT(words, ElementsAre(0x7ff77ff7, 0x3f800000, 0x3f804000, 0x3f802000));
  words = {0xc4030201, 0, 0, 0x3f000000};
  convert_stored({.element = Element::b6x16_p32}, image);
  EXPECT_THAT(words, ElementsAre(1 | 2 << 6 | 3 << 12 | 4 << 18, 0, 0xfc000000, testing::_));
}

}  // namespace
}  // namespace warpgauge::engine::tma
