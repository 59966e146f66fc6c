#include "gpu.hpp"

namespace warpgauge::engine {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Status = LaunchStatus;

struct Case {
  const char* kernel;
  u32 blocks;
  Status status;
  const char* finding;  ///< How its kind and message start.
};

constexpr auto cases = std::to_array<Case>({
    {"past_the_end", 1, Status::illegal_address,
     "out-of-bounds: thread (63,0,0) of block (0,0,0) writes element 64 of data, which has 64 elements"},
    {"before_the_start", 9, Status::illegal_address,
     "out-of-bounds: thread (0,0,0) of block (0,0,0) reads element -1 of data"},
    {"inside_an_atomic", 1, Status::illegal_address,
     "out-of-bounds: thread (32,0,0) of block (0,0,0) atomically updates element 64"},
    {"misaligned", 1, Status::misaligned_address,
     "misaligned: thread (0,0,0) of block (0,0,0) writes 8 bytes at byte 4 of data"},
    {"fails_assert", 9, Status::assertion,
     "assertion: thread (40,0,0) of block (0,0,0) fails assert(threadIdx.x != 40)"},
    {"into_the_next_shared_array", 1, Status::illegal_address,
     "out-of-bounds: thread (63,0,0) of block (0,0,0) writes element 64 of shared variable first"},
    {"past_a_local_array", 1, Status::illegal_address,
     "out-of-bounds: thread (8,0,0) of block (0,0,0) reads element 8 of a local array"},
    {"after_free", 1, Status::illegal_address,
     "use-after-free: thread (0,0,0) of block (0,0,0) writes element 0 of a buffer from malloc"},
    {"unwritten_global", 1, Status::success,
     "uninitialized-read: thread (63,0,0) of block (0,0,0) reads element 63 of the buffer in argument 2"},
    {"unwritten_shared", 1, Status::success,
     "uninitialized-read: thread (0,0,0) of block (0,0,0) reads element 63 of shared variable tile"},
    {"missing_barrier", 1, Status::success,
     "race: thread (0,0,0) of block (0,0,0) reads element 32 of shared variable tile and thread (32,0,0) writes it"},
    {"warp_in_step", 1, Status::success, "race: "},
    {"lost_update", 1, Status::success, "race: "},
    {"between_blocks", 9, Status::success,
     "race: thread (0,0,0) of block (1,0,0) writes element 0 of data and thread (0,0,0) of block (0,0,0) writes it"},
    {"block_scope_atomic", 2, Status::success, "race: "},
    {"flag_without_fence", 2, Status::success, "race: thread (0,0,0) of block (1,0,0) reads element 1 of data"},
    {"different_locks", 2, Status::success, "race: "},
    {"barrier_in_a_branch", 1, Status::success,
     "barrier-divergence: thread (0,0,0) of block (0,0,0) waits at this barrier, but thread (16,0,0) goes past it"},
    {"lane_outside_mask", 1, Status::success,
     "barrier-divergence: thread (16,0,0) of block (0,0,0) calls a warp function with mask 0x0000ffff"},
    {"shuffle_from_an_exited_lane", 1, Status::success,
     "barrier-divergence: thread (19,0,0) of block (0,0,0) shuffles from lane 20"},
    {"lock_never_released", 3, Status::timeout, "deadlock: "},
});

LaunchResult run_faulty(Gpu& gpu, const char* kernel, u32 blocks) {
  const auto data = gpu.zeros<int>(64);
  gpu.engine.memory().set_name(reinterpret_cast<Address>(data.data()), "data", sizeof(int));
  return gpu.run(kernel, {{blocks}, {64}}, data, gpu.uninitialized<int>(64));
}

TEST(Faults, EachIsFoundOnceAtItsLine) {
  for (const auto& [build, threads] : {std::pair{"faults", 1U}, {"faults", 4U}, {"faults_debug", 2U}}) {
    Gpu gpu(compiled(build), {.threads = threads});
    for (const Case& one : cases) {
      SCOPED_TRACE(std::string(build) + " " + one.kernel);
      const LaunchResult result = run_faulty(gpu, one.kernel, one.blocks);
      EXPECT_EQ(result.status, one.status);
      EXPECT_THAT(described(result), ElementsAre(testing::StartsWith(one.finding)));
      for (const Finding& finding : result.findings) {
        EXPECT_THAT(line_at(finding.place), HasSubstr("// here"));
        EXPECT_NE(finding.hint, "");
      }
    }
  }
}

TEST(Faults, OnlyThoseThatEndALaunchAreFoundWithTheChecksOff) {
  Gpu gpu(compiled("faults"), {.checks = {false, false, false}});
  for (const Case& one : cases) {
    const LaunchResult result = run_faulty(gpu, one.kernel, one.blocks);
    EXPECT_EQ(result.status, one.status) << one.kernel;
    EXPECT_EQ(result.findings.size(), one.status == Status::success ? 0 : 1) << one.kernel;
  }
}

TEST(Faults, AnEndlessLoopEndsAtTheDeadline) {
  Gpu gpu(compiled("faults"), {.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(200)});
  const LaunchResult result = run_faulty(gpu, "never_ends", 100);
  EXPECT_EQ(result.status, Status::timeout);
  ASSERT_THAT(described(result), ElementsAre(testing::StartsWith("timeout: ")));
  EXPECT_THAT(line_at(result.findings[0].place), HasSubstr("// here"));
}

TEST(Faults, EndlessRecursionOverflowsTheStack) {
  Gpu gpu(compiled("faults"));
  EXPECT_EQ(run_faulty(gpu, "recurses_forever", 1).status, Status::stack_overflow);
}

TEST(Faults, AKernelReachesOnlyLiveAllocations) {
  Gpu gpu(compiled("faults"));
  const auto out = gpu.zeros<int>(1);
  const auto freed = gpu.zeros<int>(1);
  gpu.engine.memory().free(reinterpret_cast<Address>(freed.data()));
  int on_the_host = 0;
  const auto read = [&](auto pointer) { return described(gpu.run("reads", {{1}, {1}}, pointer, out)); };
  EXPECT_THAT(read(freed), ElementsAre(HasSubstr("use-after-free")));
  EXPECT_THAT(read(u64{0}), ElementsAre(HasSubstr("null pointer")));
  EXPECT_THAT(read(reinterpret_cast<u64>(&on_the_host)), ElementsAre(HasSubstr("out-of-bounds")));
  EXPECT_THAT(read(~u64{3}), ElementsAre(HasSubstr("out-of-bounds")));
  ASSERT_TRUE(gpu.engine.memory().adopt(&on_the_host, sizeof on_the_host, MemoryKind::registered));
  EXPECT_THAT(read(reinterpret_cast<u64>(&on_the_host)), IsEmpty());
}

TEST(Faults, WhatTheEngineLacksIsNamedOnlyWhenReached) {
  for (const std::string form : {"tcgen05.shift.cta_group::1.down", "barrier.grid.arrive", "membar.gl.sideways"}) {
    Gpu gpu(kernel_with("setp.eq.u32 %p0, %t, 40; @%p0 " + form + ";"));
    expect_clean(gpu.run("k", {{1}, {32}}));
    const LaunchResult result = gpu.run("k", {{1}, {64}});
    EXPECT_EQ(result.status, Status::unsupported);
    EXPECT_THAT(described(result), ElementsAre(testing::StartsWith("unsupported: the instruction " + form)));
  }
}

TEST(Faults, BarriersThatCannotCompleteAreADeadlock) {
  Gpu gpu(kernel_with("div.u32 %r0, %t, 32; bar.sync %r0, 64;"));
  EXPECT_THAT(described(gpu.run("k", {{1}, {64}})), ElementsAre(testing::StartsWith("deadlock: ")));
}

TEST(Faults, ALaunchPastTheDevicesLimitsDoesNotRun) {
  Gpu gpu(kernel_with("trap;"));
  for (const LaunchConfig& config :
       {LaunchConfig{{0}, {1}}, {{1}, {1025}}, {{1, 65536}, {1}}, {{1}, {32, 32, 2}}, {{1}, {1}, {}, 1 << 20}}) {
    EXPECT_EQ(gpu.run("k", config).status, Status::invalid_configuration);
  }
}

}  // namespace
}  // namespace warpgauge::engine
