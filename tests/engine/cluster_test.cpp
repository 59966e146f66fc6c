#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "gpu.hpp"

namespace warpgauge::engine {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string cluster_sync = "barrier.cluster.arrive; barrier.cluster.wait;";

std::string wait_for(const std::string& mbarrier, const std::string& parity) {
  return fmt::format("{{ again: mbarrier.try_wait.parity.shared.b64 %p7, [{}], {}; @!%p7 bra again; }}", mbarrier,
                     parity);
}

TEST(Clusters, NumberTheirBlocksAndReachTheirPeers) {
  for (const u64 seed : {0, 1, 2}) {
    Gpu gpu(kernel_with(R"(
        mad.lo.u32 %r0, %ctaid.y, %nctaid.x, %ctaid.x; st.shared.u32 [own], %r0;)" +
                            cluster_sync + R"(
        add.u32 %r1, %cluster_ctarank, 1; rem.u32 %r1, %r1, %cluster_nctarank;
        mov.u32 %r2, own; mapa.shared::cluster.u32 %r2, %r2, %r1; ld.shared::cluster.u32 %r3, [%r2];
        getctarank.shared::cluster.u32 %r4, %r2; mad.lo.u32 %r5, %clusterid.y, %nclusterid.x, %clusterid.x;
        mad.wide.u32 %d0, %r0, 16, %a; st.global.v4.u32 [%d0], {%r3, %r4, %r5, %cluster_ctaid.y};)" +
                            cluster_sync,
                        ".shared .b32 own;"),
            {.seed = seed});
    const std::span<u32> out = gpu.zeros<u32>(64);
    expect_clean(gpu.run("k", {.grid = {4, 4}, .block = {1}, .cluster = Dim3{2, 2}}, out));
    for (u32 block = 0; block < 16; ++block) {
      const u32 x = block % 4, y = block / 4, next = (x % 2 + y % 2 * 2 + 1) % 4;
      EXPECT_THAT(copy_of(out.subspan(std::size_t{4} * block, 4)),
                  ElementsAre((y / 2 * 2 + next / 2) * 4 + x / 2 * 2 + next % 2, next, y / 2 * 2 + x / 2, y % 2));
    }
  }
}

// With the hardware's layout, a variable is aligned as on a GPU, and an overrun still reaches no other.
TEST(Clusters, KeepBoundsExactInTheHardwareLayout) {
  const auto run = [](int offset, u32& address) {
    Gpu gpu(kernel_with(
        fmt::format("st.shared.u32 [front+{}], %cluster_ctarank; mov.u32 %r0, back; st.global.u32 [%a], %r0;", offset),
        ".shared .align 4 .b8 front[24]; .extern .shared .align 16 .b8 back[];"));
    const std::span<u32> out = gpu.zeros<u32>(1);
    const LaunchResult result = gpu.run("k", {.grid = {1}, .block = {1}, .dynamic_shared_bytes = 200 << 10}, out);
    address = out[0];
    return described(result);
  };
  u32 address = 0;
  EXPECT_THAT(run(20, address), IsEmpty());
  EXPECT_EQ(address % 1024, 32U);
  EXPECT_LE(address + (200 << 10), 1U << 18);
  for (const int offset : {24, 32, 4096, -4})
    EXPECT_THAT(run(offset, address), ElementsAre(AllOf(HasSubstr("out-of-bounds"), HasSubstr("variable front"))));
}

TEST(Clusters, DoTheWorkOfThoseThatTheyCancelExactlyOnce) {
  Gpu gpu(kernel_with(R"(
      .reg .b128 %answer;
      mov.u32 %r0, %ctaid.x; mov.u32 %r1, 0; setp.eq.u32 %p0, %cluster_ctarank, 0;
      mbarrier.init.shared.b64 [ready], 1;
      mad.wide.u32 %d0, %smid, 4, %b; red.global.add.u32 [%d0], 1;
    work:
      mad.wide.u32 %d0, %r0, 4, %a; red.global.add.u32 [%d0], 1;
      mbarrier.arrive.expect_tx.shared.b64 _, [ready], 16;)" +
                          cluster_sync + R"(
      @%p0 clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.multicast::cluster::all.b128
          [response], [ready];)" +
                          wait_for("ready", "%r1") + R"(
      xor.b32 %r1, %r1, 1; ld.shared.b128 %answer, [response];
      clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p1, %answer;
      clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %r0, %answer;
      add.u32 %r0, %r0, %cluster_ctarank; @%p1 bra work;)",
                      ".shared .align 16 .b8 response[16]; .shared .align 8 .b64 ready;"),
          {.gpu = *find_gpu_model("b200")});
  for (const u32 blocks : {2, 14, 2002}) {
    const std::span<u32> tiles = gpu.zeros<u32>(blocks), starts = gpu.zeros<u32>(148);
    expect_clean(gpu.run("k", {.grid = {blocks}, .block = {1}, .cluster = Dim3{2}}, tiles, starts));
    EXPECT_THAT(copy_of(tiles), Each(1U));
    EXPECT_THAT(copy_of(starts), Each(testing::Le(1U)));
  }
}

TEST(Clusters, StoreAndReduceAsynchronouslyInAPeer) {
  Gpu gpu(kernel_with(R"(
      st.shared.v2.u32 [sums], {100, 0}; mbarrier.init.shared.b64 [ready], 1;)" +
                          cluster_sync + R"(
      mbarrier.arrive.expect_tx.shared.b64 _, [ready], 8; xor.b32 %r0, %cluster_ctarank, 1; add.u32 %r3, %t, 7;
      mov.u32 %r1, sums; mapa.shared::cluster.u32 %r1, %r1, %r0; mov.u32 %r2, ready; mapa.shared::cluster.u32 %r2, %r2, %r0;
      red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%r1], %r3, [%r2];
      st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r1+4], %r3, [%r2];)" +
                          wait_for("ready", "0") + R"(
      ld.shared.u64 %d1, [sums]; mad.wide.u32 %d0, %t, 8, %a; st.global.u64 [%d0], %d1;)",
                      ".shared .align 8 .b8 sums[8]; .shared .align 8 .b64 ready;"));
  const std::span<u32> out = gpu.zeros<u32>(4);
  expect_clean(gpu.run("k", {.grid = {2}, .block = {1}, .cluster = Dim3{2}}, out));
  EXPECT_THAT(copy_of(out), ElementsAre(108, 8, 107, 7));
}

TEST(Clusters, SayWhatEachGroupOfWarpsWaitsForInADeadlock) {
  Gpu gpu(kernel_with(R"(
      setp.eq.u32 %p0, %tid.x, 0; setp.lt.u32 %p1, %tid.x, 64;
      @%p0 mbarrier.init.shared.b64 [full], 2; @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [full], 4096;
      bar.sync 0; @%p1 bra consume; bar.sync 1, 128; ret;
    consume:)" + wait_for("full", "0"),
                      ".shared .align 8 .b64 full;"));
  const LaunchResult result = gpu.run("k", {.grid = {1}, .block = {128}});
  ASSERT_THAT(described(result), ElementsAre(AllOf(HasSubstr("deadlock: "), HasSubstr("shared variable full"),
                                                   HasSubstr("still expects 1 arrival and 4096 bytes"))));
  EXPECT_THAT(result.findings[0].related,
              Contains(testing::Field(&RelatedPlace::message,
                                      "warps 2 to 3 wait here at barrier 1, which still expects 2 warps")));
}

// Warp 0 fills a ring of stages with bulk copies, and the other warps read every stage. Whatever the sizes and the
// schedule, the whole protocol is clean, and leaving out any one part of it is found.
TEST(Pipelines, AreCleanOnlyWithEveryWaitAndArrival) {
  enum Omission { nothing, first_barrier, wait_for_empty, wait_for_full, one_release, count };
  std::mt19937_64 random(3);
  for (int round = 0; round < 60; ++round) {
    const auto omitted = static_cast<Omission>(round % count);
    const u64 stages = 1 + random() % 4, consumers = 2 + random() % 6, steps = 2 * stages + 1 + random() % 8;
    const auto unless = [&](Omission part, const std::string& text) { return omitted == part ? "" : text; };
    const std::string locate = fmt::format(
        "rem.u32 %r1, %r0, {0}; div.u32 %r2, %r0, {0}; and.b32 %r2, %r2, 1; mov.u32 %r3, barriers;"
        "mad.lo.u32 %r3, %r1, 16, %r3; mov.u32 %r4, ring; mad.lo.u32 %r4, %r1, 128, %r4;",
        stages);
    const auto repeat = [&](const char* label) {
      return fmt::format("add.u32 %r0, %r0, 1; setp.lt.u32 %p2, %r0, {}; @%p2 bra {};", steps, label);
    };
    std::string text = "setp.eq.u32 %p0, %tid.x, 0; setp.ge.u32 %p1, %tid.x, 32; mov.u32 %r0, 0; mov.u32 %r6, 0;";
    for (u64 stage = 0; stage < stages; ++stage) {
      text += fmt::format(
          "@%p0 mbarrier.init.shared.b64 [barriers+{}], 1; @%p0 mbarrier.init.shared.b64 [barriers+{}], {};",
          16 * stage, 16 * stage + 8, 32 * (consumers - (omitted == one_release ? 1 : 0)));
    }
    text += unless(first_barrier, "bar.sync 0;") + "@%p1 bra consume; @!%p0 ret; produce:" + locate +
            "xor.b32 %r2, %r2, 1;" + unless(wait_for_empty, wait_for("%r3+8", "%r2")) +
            "mbarrier.arrive.expect_tx.shared.b64 _, [%r3], 128; mad.wide.u32 %d0, %r0, 128, %a;"
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%r4], [%d0], 128, [%r3];" +
            repeat("produce") + "ret; consume:" + locate + unless(wait_for_full, wait_for("%r3", "%r2")) +
            "mad.lo.u32 %r4, %laneid, 4, %r4; ld.shared.u32 %r5, [%r4]; add.u32 %r6, %r6, %r5;" +
            fmt::format("setp.ge.u32 %p3, %tid.x, {};", omitted == one_release ? 64 : 32) +
            "@%p3 mbarrier.arrive.shared.b64 _, [%r3+8];" + repeat("consume") +
            "mad.wide.u32 %d0, %t, 4, %b; st.global.u32 [%d0], %r6;";
    Gpu gpu(kernel_with(text, ".shared .align 16 .b8 ring[512]; .shared .align 8 .b8 barriers[64];"),
            {.seed = random() % 4});
    const auto threads = static_cast<u32>(32 * (1 + consumers));
    const std::span<u32> sums = gpu.zeros<u32>(threads);
    const LaunchResult result =
        gpu.run("k", {.grid = {1}, .block = {threads}}, gpu.upload(std::vector<u32>(32 * steps, 1)), sums);
    EXPECT_EQ(result.findings.empty(), omitted == nothing)
        << "round " << round << testing::PrintToString(described(result));
    if (omitted == nothing) {
      EXPECT_THAT(copy_of(sums.subspan(32)), Each(steps));
    }
  }
}

}  // namespace
}  // namespace warpgauge::engine
