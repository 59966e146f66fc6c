#include <gmock/gmock.h>

#include <numeric>

#include "gpu.hpp"

namespace warpgauge::engine {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

// One thread copies 64 bytes into shared memory, replaces the first word by the last, copies them out, and clears a
// word.
LaunchResult run_bulk_round_trip(bool waits_for_fill, bool waits_for_drain, std::vector<u32>& output) {
  const std::string wait = "again: mbarrier.try_wait.parity.shared.b64 %p1, [filled], 0; @!%p1 bra again;";
  const std::string read = "ld.shared.u32 %r1, [tile+60];";
  Gpu gpu(kernel_with(R"(
      mbarrier.init.shared.b64 [filled], 1;
      mbarrier.arrive.expect_tx.shared.b64 _, [filled], 64;
      cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%a], 64, [filled];)" +
                          (waits_for_fill ? wait + read : read + wait) + R"(
      st.shared.u32 [tile], %r1;
      fence.proxy.async;
      cp.async.bulk.global.shared::cta.bulk_group [%b], [tile], 64;
      cp.async.bulk.commit_group;
      cp.async.bulk.wait_group.read )" +
                          (waits_for_drain ? "0;" : "1;") + "st.shared.u32 [tile+32], 0;",
                      ".shared .align 16 .b8 tile[64]; .shared .align 8 .b64 filled;"));
  std::vector<u32> input(16);
  std::iota(input.begin(), input.end(), 100);
  const std::span<u32> out = gpu.zeros<u32>(16);
  LaunchResult result = gpu.run("k", {.grid = {1}, .block = {1}}, gpu.upload(input), out);
  output = copy_of(out);
  return result;
}

TEST(BulkCopies, MoveDataBothWays) {
  std::vector<u32> output;
  expect_clean(run_bulk_round_trip(true, true, output));
  EXPECT_EQ(output.front(), 115U);
  EXPECT_EQ(output[8], 108U);
}

TEST(BulkCopies, RaceWithAReadBeforeTheMbarrierWait) {
  std::vector<u32> output;
  EXPECT_THAT(described(run_bulk_round_trip(false, true, output)),
              ElementsAre(AllOf(HasSubstr("race: "), HasSubstr("reads byte 60"), HasSubstr("may still be writing"))));
}

TEST(BulkCopies, RaceWithAWriteOfTheirSource) {
  std::vector<u32> output;
  EXPECT_THAT(described(run_bulk_round_trip(true, false, output)),
              ElementsAre(AllOf(HasSubstr("race: "), HasSubstr("writes byte 32"), HasSubstr("may still be reading"))));
}

}  // namespace
}  // namespace warpgauge::engine
