#include <numeric>

#include "gpu.hpp"

namespace warpgauge::engine {
namespace {

using testing::Each;
using testing::ElementsAre;

template <class Function>
std::vector<int> tabulate(int count, const Function& function) {
  std::vector<int> values(count);
  for (int i = 0; i < count; ++i) values[i] = function(i);
  return values;
}

// By build and by seed.
class Execution : public testing::TestWithParam<std::tuple<const char*, u64>> {
 protected:
  std::vector<int> output_of(const char* kernel, const LaunchConfig& config, std::size_t count) {
    const auto out = gpu.zeros<int>(count);
    expect_clean(gpu.run(kernel, config, out));
    return copy_of(out);
  }

  Gpu gpu{compiled(std::get<0>(GetParam())), {.seed = std::get<1>(GetParam()), .threads = 3}};
};

INSTANTIATE_TEST_SUITE_P(, Execution,
                         testing::Combine(testing::Values("execution", "execution_debug"), testing::Values(0, 1, 2)));

TEST_P(Execution, LanesMeetAgainAfterALoop) {
  EXPECT_EQ(output_of("collatz", {{3}, {64}}, 192), tabulate(192, [](int i) {
              int steps = 0;
              for (int n = i + 1; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
              return steps;
            }));
}

TEST_P(Execution, Recursion) {
  EXPECT_THAT(output_of("recursion", {{1}, {14}}, 14), ElementsAre(0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 0, 1));
}

TEST_P(Execution, VirtualCalls) {
  EXPECT_THAT(output_of("virtual_calls", {{1}, {6}}, 6), ElementsAre(0, 1, 2, 9, 8, 25));
}

TEST_P(Execution, OnePointerReachesEverySpace) {
  EXPECT_EQ(output_of("every_space", {.grid = {1}, .block = {32}, .dynamic_shared_bytes = 128}, 32),
            tabulate(32, [](int i) {
              return std::array{i % 8 * std::array{3, 5, 7, 11}[i % 4], 31 - i, 200}[i % 3];
            }));
}

TEST_P(Execution, MallocGivesMemoryUntilTheHeapIsFull) {
  EXPECT_EQ(output_of("heap", {{1}, {32}}, 33), tabulate(33, [](int i) { return i == 32 ? 1 : i * (i + 1) / 2; }));
}

TEST_P(Execution, Printf) { EXPECT_EQ(gpu.run("prints", {{1}, {1}}).output, "-1  1.50 text 10000000000 x%|0  |\n"); }

TEST_P(Execution, ASpinLockWorksWithinAWarpAndBetweenBlocks) {
  const auto counter = gpu.zeros<int>(1);
  expect_clean(gpu.run("spin_lock", {{5}, {70}}, gpu.zeros<int>(1), counter));
  EXPECT_EQ(counter[0], 350);
}

TEST_P(Execution, BlocksCanWaitForLaterOnes) {
  const auto sums = gpu.uninitialized<int>(40 * 64);
  expect_clean(gpu.run("chain", {{40}, {64}}, gpu.zeros<int>(40), sums));
  EXPECT_EQ(copy_of(sums), tabulate(40 * 64, [](int i) { return 40 - i / 64; }));
}

TEST_P(Execution, TheLastBlockSeesWhatTheOthersPublished) {
  const auto total = gpu.zeros<int>(1);
  expect_clean(gpu.run("last_block_sums", {{100}, {32}}, gpu.zeros<int>(1), gpu.uninitialized<int>(100), total));
  EXPECT_EQ(total[0], 4950);
}

TEST_P(Execution, ABlockSeesItsOwnAtomics) {
  const auto out = gpu.zeros<int>(900 * 64);
  expect_clean(gpu.run("own_atomic_is_seen", {{900}, {64}}, gpu.zeros<int>(900), out));
  EXPECT_THAT(copy_of(out), Each(64));
}

TEST_P(Execution, ShufflesPairUpAcrossBranches) {
  EXPECT_EQ(output_of("shuffle_in_both_branches", {{1}, {32}}, 32),
            tabulate(32, [](int i) { return 5000 + (i % 2 != 0 ? i : -10 * (i + 1)); }));
}

// A flag that many threads set, a load of unwritten slots that is dropped, an early return, and a write after shuffles.
TEST_P(Execution, CommonIdiomsRaiseNoAlarm) {
  const auto out = gpu.uninitialized<int>(32);
  expect_clean(gpu.run("block_sum", {{1}, {128}}, gpu.upload(tabulate(100, [](int i) { return i; })), out, 100));
  EXPECT_THAT(copy_of(out), Each(4951));
}

TEST_P(Execution, PaddingMayBeCopied) {
  const auto from = gpu.uninitialized<float>(128);
  const auto to = gpu.uninitialized<float>(128);
  expect_clean(gpu.run("write_padded", {{1}, {32}}, from));
  expect_clean(gpu.run("copy_padded", {{1}, {32}}, from, to));
  EXPECT_EQ(to[4 * 31 + 2], 31);
}

TEST_P(Execution, NeighbouringBytesDoNotRace) {
  const auto out = gpu.uninitialized<u8>(64 * 3);
  expect_clean(gpu.run("neighbouring_bytes", {{3}, {64}}, out));
  EXPECT_THAT(copy_of(out.first(4)), ElementsAre(63, 63, 63, 62));
}

TEST(Printing, IsCappedAndInTheOrderOfBlocks) {
  Gpu gpu(compiled("execution"), {.threads = 4, .printf_limit_bytes = 2000});
  const LaunchResult result = gpu.run("floods", {{3000}, {32}});
  std::string expected;
  for (int i = 0; expected.size() < 2000; ++i) expected += std::to_string(i) + " is one line of many\n";
  EXPECT_EQ(result.output, expected.substr(0, 2000));
  EXPECT_THAT(described(result), ElementsAre(testing::StartsWith("output-truncated")));
}

TEST(Determinism, TheSeedAloneDecidesOrderDependentResults) {
  const auto outcome = [](u64 seed, unsigned threads) {
    Gpu gpu(compiled("execution"), {.seed = seed, .threads = threads});
    const auto sums = gpu.zeros<u32>(2);
    const auto order = gpu.zeros<int>(600 * 96);
    const LaunchResult result = gpu.run("order_dependent", {{600}, {96}}, sums, gpu.zeros<int>(1), order);
    expect_clean(gpu.run("float_sum", {{5000}, {96}}, sums.subspan(1)));
    return std::tuple(copy_of(sums), copy_of(order), result.record.counters);
  };
  const auto first = outcome(1, 1);
  EXPECT_TRUE(first == outcome(1, 2));
  EXPECT_TRUE(first == outcome(1, 7));
  EXPECT_TRUE(std::get<1>(first) != std::get<1>(outcome(2, 2)));
}

class Libraries : public testing::TestWithParam<const char*> {
 protected:
  Gpu gpu{compiled(GetParam()), {.threads = 3}};
};

INSTANTIATE_TEST_SUITE_P(, Libraries, testing::Values("libraries", "libraries_90"));

TEST_P(Libraries, GridSyncNeedsACooperativeLaunch) {
  const auto values = gpu.upload(tabulate(1920, [](int i) { return i; }));
  expect_clean(gpu.run("rotate_grid", {.grid = {30}, .block = {64}, .cooperative = true}, values,
                       gpu.uninitialized<int>(1920), 3));
  EXPECT_EQ(copy_of(values), tabulate(1920, [](int i) { return (i + 150) % 1920; }));
  EXPECT_EQ(gpu.run("rotate_grid", {{30}, {64}}, values, gpu.zeros<int>(1920), 1).status, LaunchStatus::trap);
}

TEST_P(Libraries, TilesOfEverySize) {
  const auto out = gpu.zeros<int>(128);
  expect_clean(gpu.run("tile_sums", {{1}, {128}}, out));
  EXPECT_EQ(copy_of(out), tabulate(128, [](int i) { return i / 8 * 64 + 28 + 64000 + i % 2 * 1600000; }));
}

TEST_P(Libraries, AnAsyncCopyArrivesOnlyWhenWaitedFor) {
  const auto in = gpu.upload(tabulate(128, [](int i) { return i; }));
  const auto out = gpu.zeros<int>(64);
  expect_clean(gpu.run("copy_async", {{1}, {64}}, in, out, true));
  EXPECT_THAT(copy_of(out), Each(127));
  EXPECT_THAT(described(gpu.run("copy_async", {{1}, {64}}, in, out, false)), ElementsAre(testing::StartsWith("race")));
}

TEST_P(Libraries, AnMbarrierOrdersTwoWarps) {
  const auto out = gpu.zeros<int>(32);
  expect_clean(gpu.run("hand_over", {{1}, {64}}, out, 10));
  EXPECT_THAT(copy_of(out), Each(55));
}

}  // namespace
}  // namespace warpgauge::engine
