// Seeded properties of the sizes and the buffers of sampled launches.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "kernel/check/content.hpp"
#include "kernel/infer/size_reduction.hpp"
#include "protocol/lazy_content.hpp"

namespace warpgauge::kernel {
namespace {

using protocol::Fill;
using protocol::Scalar;

TEST(SizeReduction, KeepsRemaindersAndOrder) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 500; ++round) {
    const auto draw = [&] { return 1 + (random() >> (30 + random() % 33)); };
    NamedSizes sizes = {{"a", draw()}, {"b", draw()}, {"c", draw() * 3}, {"large", draw() + (1 << 24)}};
    sizes["twin"] = sizes["a"];
    const std::vector<NamedSizes> reductions = reductions_of(sizes);
    ASSERT_FALSE(reductions.empty());
    EXPECT_LT(reductions.back().at("large"), 4096U);
    for (const NamedSizes& reduced : reductions) {
      for (const auto& [name, size] : sizes) {
        EXPECT_LE(reduced.at(name), size);
        EXPECT_EQ(reduced.at(name) % 128, size % 128);
        EXPECT_TRUE(size % 3 != 0 || reduced.at(name) % 3 == 0);
        for (const auto& [other, other_size] : sizes)
          EXPECT_EQ(reduced.at(name) <=> reduced.at(other), size <=> other_size);
      }
    }
  }
}

/// Reads the buffer in pieces of random sizes, which also cut through elements.
std::vector<int> read_in_pieces(const Fill& fill, std::size_t count, std::mt19937_64& random) {
  const protocol::LazyContent content({"x", {sizeof(int), {{Scalar::i32}}}, count, fill}, {.seed = count});
  std::vector<int> values(count);
  for (std::span rest(reinterpret_cast<char*>(values.data()), count * sizeof(int)); !rest.empty();) {
    const std::size_t piece = std::min<std::size_t>(1 + random() % 5000, rest.size());
    content.fill(count * sizeof(int) - rest.size(), rest.first(piece));
    rest = rest.subspan(piece);
  }
  return values;
}

TEST(LazyContent, IndexesKeepTheirMeaningHoweverTheyAreRead) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 10; ++round) {
    const std::size_t count = 2 + random() % 40000;
    std::vector<int> indexes(count), shuffled = read_in_pieces({Fill::Kind::permutation}, count, random);
    std::iota(indexes.begin(), indexes.end(), 0);
    EXPECT_EQ(read_in_pieces({Fill::Kind::iota}, count, random), indexes);
    std::ranges::sort(shuffled);
    EXPECT_EQ(shuffled, indexes);

    const std::vector<int> offsets = read_in_pieces({Fill::Kind::ascending, 0, 90000}, count, random);
    EXPECT_TRUE(std::ranges::is_sorted(offsets) && offsets.front() == 0 && offsets.back() == 90000);

    const std::vector<int> drawn = read_in_pieces({Fill::Kind::uniform, 5, 900}, count, random);
    EXPECT_EQ(drawn, read_in_pieces({Fill::Kind::uniform, 5, 900}, count, random));
    EXPECT_TRUE(std::ranges::min(drawn) >= 5 && std::ranges::max(drawn) <= 900);
  }
}

TEST(Content, OneByteMakesADifferenceInAnyWindow) {
  std::mt19937_64 random(3);
  for (const std::size_t size : {std::size_t{1}, std::size_t{4} << 20, (std::size_t{9} << 20) + 1}) {
    const Content zeros(std::string(size, '\0'));
    for (const std::size_t offset : {std::size_t{0}, random() % size, size - 1}) {
      std::string bytes(size, '\0');
      bytes[offset] = 7;
      const Content changed(bytes);
      const TemporaryFolder folder;
      changed.write_to(folder.path() / "copy");
      EXPECT_TRUE(changed != zeros && changed == Content::of_file(folder.path() / "copy"));
      EXPECT_EQ(*changed.at(offset), 7);
    }
  }
}

}  // namespace
}  // namespace warpgauge::kernel
