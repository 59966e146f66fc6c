// Random straight-line kernels, whose races are also worked out by comparing every two accesses.

#include <fmt/core.h>

#include <random>

#include "gpu.hpp"

namespace warpgauge::engine {
namespace {

constexpr u32 block_threads = 64;

// Each thread accesses `size` bytes at element (thread ^ flip) * stride + start, then all run the barrier.
struct Step {
  bool writes;
  u32 size, flip, stride, start;
  enum { none, warp, block } barrier;

  [[nodiscard]] u32 address(u32 thread) const { return ((thread ^ flip) * stride + start) * size; }
};

std::vector<Step> draw_steps(std::mt19937& random) {
  const auto pick = [&](std::initializer_list<u32> choices) { return choices.begin()[random() % choices.size()]; };
  std::vector<Step> steps(2 + random() % 2);
  for (Step& step : steps) {
    step = {random() % 2 == 0,  pick({1, 2, 4, 4, 4, 8}),    pick({0, 0, 0, 1, 32, 64}),
            pick({1, 1, 1, 2}), pick({0, 0, 0, 1, 64, 300}), static_cast<decltype(step.barrier)>(random() % 3)};
  }
  return steps;
}

bool has_race(const std::vector<Step>& steps, u32 threads) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    auto barrier = Step::none;
    for (std::size_t j = i + 1; j < steps.size(); ++j) {
      barrier = std::max(barrier, steps[j - 1].barrier);
      if (!steps[i].writes && !steps[j].writes) continue;
      const u32 ordered_group = barrier == Step::block ? block_threads : barrier == Step::warp ? warp_size : 1;
      for (u32 pair = 0; pair < threads * threads; ++pair) {
        const u32 a = pair / threads;
        const u32 b = pair % threads;
        const bool overlap = steps[i].address(a) < steps[j].address(b) + steps[j].size &&
                             steps[j].address(b) < steps[i].address(a) + steps[i].size;
        if (overlap && a / ordered_group != b / ordered_group) return true;
      }
    }
  }
  return false;
}

// Each step stores a value of its own, as equal ones do not race.
std::string kernel_for(const std::vector<Step>& steps, const std::string& space) {
  std::string body = space == "shared" ? "mov.u64 %a, bytes;" : "";
  for (const Step& step : steps) {
    const char* value = step.size == 8 ? "%d1" : "%r1";
    body += fmt::format("xor.b32 %r0, %t, {}; mad.lo.u32 %r0, %r0, {}, {}; mad.wide.u32 %d0, %r0, {}, %a;", step.flip,
                        step.stride, step.start, step.size);
    body += step.writes ? fmt::format("st.{}.b{} [%d0], {};", space, 8 * step.size, &step - steps.data() + 1)
                        : fmt::format("ld.{}.b{} {}, [%d0];", space, 8 * step.size, value);
    body += std::array{"", "bar.warp.sync -1;", "bar.sync 0;"}[step.barrier];
  }
  return kernel_with(body, ".shared .align 8 .b8 bytes[8192];");
}

TEST(Races, AreReportedExactlyWhenTwoAccessesConflictUnordered) {
  std::mt19937 random(11);
  int racy = 0;
  constexpr int kernels = 600;
  for (int i = 0; i < kernels; ++i) {
    const std::vector<Step> steps = draw_steps(random);
    const u32 blocks = i % 3 == 0 ? 2 : 1;
    const std::string ptx = kernel_for(steps, i % 3 == 1 ? "shared" : "global");
    Gpu gpu(ptx, {.checks = {.init = false}, .seed = random() % 3, .threads = 1});
    const LaunchResult result = gpu.run("k", {{blocks}, {block_threads}}, gpu.zeros<u8>(8192));
    ASSERT_EQ(result.status, LaunchStatus::success);
    ASSERT_EQ(!result.findings.empty(), has_race(steps, blocks * block_threads)) << ptx;
    racy += result.findings.empty() ? 0 : 1;
  }
  EXPECT_GT(racy, kernels / 5);
  EXPECT_LT(racy, kernels * 4 / 5);
}

}  // namespace
}  // namespace warpgauge::engine
