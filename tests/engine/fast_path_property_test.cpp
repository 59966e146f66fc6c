// Compares the fast paths with the general one on random kernels. With Isa::none nothing is hoisted, no block runs in
// lockstep, and every access emits its event.

#include <fmt/core.h>

#include <atomic>

#include "engine/checks/footprint.hpp"
#include "engine/run/block.hpp"
#include "gpu.hpp"
#include "random_kernels.hpp"

namespace warpgauge::engine {
namespace {

class PhaseCounter final : public Check {
 public:
  explicit PhaseCounter(std::atomic<u64>& phases) : phases_(phases) {}

  void observe(Block& block) override { block.observers.add<Observer>(phases_); }

 private:
  class Observer {
   public:
    static constexpr bool on_demand = true;

    explicit Observer(std::atomic<u64>& phases) : phases_(phases) {}
    void on(const event::LockstepPhase& /*phase*/) { ++phases_; }

   private:
    std::atomic<u64>& phases_;
  };

  std::atomic<u64>& phases_;
};

/// All that a launch shows to its user.
struct Observation {
  LaunchStatus status = LaunchStatus::success;
  std::vector<std::string> findings;
  std::vector<std::pair<int, Counters>> counters;  ///< By line.
  std::vector<u32> memory;
  std::vector<std::string> footprint;
  u64 lockstep_phases = 0;
};

// Messages may hold addresses, which differ from one engine to the next.
std::string without_addresses(std::string text) {
  for (std::size_t at = 0; (at = text.find("0x7", at)) != std::string::npos;)
    text.erase(at, text.find_first_not_of("0123456789abcdefx", at) - at);
  return text;
}

Observation observe(const RandomKernel& kernel, const Options& options, bool records_footprint) {
  std::atomic<u64> phases = 0;
  Gpu gpu(kernel.ptx, options);
  gpu.engine.add_check(std::make_unique<PhaseCounter>(phases));
  std::vector<u32> values(kernel.blocks * RandomKernel::bytes_per_block / 4);
  for (u32 i = 0; i < values.size(); ++i) values[i] = static_cast<u32>(mix(i, 0));
  const std::span<u32> input = gpu.upload(values), output = gpu.uninitialized<u32>(values.size());
  FootprintRecorder footprint([&](const AllocationInfo&) { return kernel.blocks % 4 == 0; }, false);
  const LaunchConfig config{
      .grid = {kernel.blocks}, .block = kernel.block, .extra_check = records_footprint ? &footprint : nullptr};
  const LaunchResult result = gpu.run("k", config, input, output);

  Observation seen{.status = result.status, .findings = result.not_checked, .lockstep_phases = phases};
  for (const Finding& finding : result.findings) {
    std::string text = fmt::format("line {}, {} times: {}", finding.place.line, finding.count, finding.message);
    for (const auto& related : finding.related) text += fmt::format("; line {}", related.place.line);
    seen.findings.push_back(without_addresses(text));
  }
  for (const LineCounters& line : result.record.lines) seen.counters.emplace_back(line.place.line, line.counters);
  for (const BufferAccess& access : footprint.accesses()) {
    u64 hash = 0;
    for (const ByteSpan& span : access.spans) {
      hash = mix(mix(hash, span.begin), span.end);
      for (const u64 word : span.mask ? *span.mask : ByteSpan::Mask{}) hash = mix(hash, word);
    }
    seen.footprint.push_back(fmt::format("buffer {}, line {}, use {}: {}", access.allocation.serial, access.line.line,
                                         static_cast<int>(access.use), hash));
  }
  std::ranges::sort(seen.footprint);
  seen.memory = copy_of(input);
  seen.memory.insert(seen.memory.end(), output.begin(), output.end());
  return seen;
}

TEST(FastPaths, GiveTheResultsFindingsAndCountersOfTheGeneralPath) {
  std::mt19937 random(5);
  constexpr int kernels = 400;
  int clean = 0, faulting = 0, in_lockstep = 0;
  for (int i = 0; i < kernels; ++i) {
    const RandomKernel kernel(random);
    const bool checks = i % 4 != 0, records_footprint = i % 3 == 0;
    Options options{.checks = {checks, checks, checks}, .seed = random() % 3, .threads = 1, .isa = Isa::none};
    const Observation general = observe(kernel, options, records_footprint);
    ASSERT_NE(general.status, LaunchStatus::unsupported) << general.findings.front();
    ASSERT_FALSE(general.counters.empty() && general.status == LaunchStatus::success);
    bool has_used_lockstep = false;
    for (const Isa isa : usable_isas()) {
      options.isa = isa;
      // After a fault, later blocks may have run on another thread. A footprint names the lines that come first.
      const bool may_use_threads =
          !kernel.blocks_overlap && !records_footprint && general.status == LaunchStatus::success;
      options.threads = may_use_threads ? 1 + random() % 3 : 1;
      const Observation fast = observe(kernel, options, records_footprint);
      SCOPED_TRACE(
          fmt::format("kernel {}, ISA {}, {} threads:\n{}", i, static_cast<int>(isa), options.threads, kernel.ptx));
      ASSERT_EQ(fast.status, general.status);
      ASSERT_EQ(fast.findings, general.findings);
      ASSERT_EQ(fast.footprint, general.footprint);
      ASSERT_TRUE(fast.counters == general.counters);
      ASSERT_TRUE(fast.memory == general.memory);
      has_used_lockstep |= fast.lockstep_phases >= kernel.blocks;
    }
    clean += checks && general.findings.empty() ? 1 : 0;
    faulting += general.status != LaunchStatus::success ? 1 : 0;
    in_lockstep += has_used_lockstep ? 1 : 0;
  }
  EXPECT_GT(clean, kernels / 10);
  EXPECT_LT(clean, kernels * 6 / 10);
  EXPECT_GT(faulting, 0);
  EXPECT_GT(in_lockstep, kernels / 3);
}

LaunchResult run_large_launch(const std::string& body, const std::vector<u32>& values, std::vector<u32>& results,
                              u64& lockstep_phases) {
  std::atomic<u64> phases = 0;
  Gpu gpu(kernel_with("mad.wide.u32 %d0, %t, 4, %a;" + body), {.threads = 1, .isa = usable_isas().back()});
  gpu.engine.add_check(std::make_unique<PhaseCounter>(phases));
  const std::span<u32> buffer = gpu.upload(values);
  LaunchResult result = gpu.run("k", {.grid = {16}, .block = {64}}, buffer, buffer);
  results = copy_of(buffer);
  lockstep_phases = phases;
  return result;
}

TEST(Lockstep, RunsAnUpdateInPlaceButNotALoadOfAnotherWarpsStore) {
  const std::vector<u32> zeros(17 * 64);
  std::vector<u32> results;
  u64 phases = 0;
  const std::string increment = "ld.global.u32 %r0, [%d0]; add.u32 %r0, %r0, 1;";
  expect_clean(run_large_launch(increment + "st.global.u32 [%d0], %r0;", zeros, results, phases));
  EXPECT_EQ(phases, 16);

  // Each warp reads what the one before has stored.
  const LaunchResult racy = run_large_launch(increment + "st.global.u32 [%d0+128], %r0;", zeros, results, phases);
  EXPECT_EQ(phases, 0);
  EXPECT_EQ(results[16 * 64], 32);
  EXPECT_EQ(racy.findings.at(0).kind, FindingKind::race);
}

TEST(Lockstep, LeavesALoopThatOutlastsItsTimeSliceToTheWarps) {
  std::vector<u32> results;
  u64 phases = 0;
  for (const char* barrier : {"", "bar.sync 0;"}) {
    const std::string loop = fmt::format(
        "ld.global.u32 %r1, [%d0]; mov.u32 %r0, 0; again: add.u32 %r1, %r1, %r0; {} add.u32 %r0, %r0, 1;"
        "setp.lt.u32 %p0, %r0, 10000; @%p0 bra again; st.global.u32 [%d0], %r1;",
        barrier);
    expect_clean(run_large_launch(loop, std::vector<u32>(16 * 64, 7), results, phases));
    EXPECT_THAT(results, testing::Each(7 + 9999 * 10000 / 2));
  }
}

}  // namespace
}  // namespace warpgauge::engine
