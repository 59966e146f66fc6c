#include <algorithm>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "gpu.hpp"

namespace warpgauge::engine {
namespace {

// "shared_access<char, 3, 1, 0>" is the kernel shared_access_char with the arguments 3, 1 and 0.
Counters count(Gpu& gpu, std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == '<' || c == ',' || c == '>'; }, ' ');
  std::istringstream words(name);
  std::string kernel;
  std::string type;
  std::array<int, 3> numbers{};
  words >> kernel;
  if (kernel.ends_with("_access")) words >> type;
  words >> numbers[0] >> numbers[1] >> numbers[2];
  const auto in = gpu.zeros<u8>(1 << 16);
  const auto out = gpu.zeros<u8>(1 << 16);
  const LaunchConfig warp{{1}, {32}};
  const LaunchResult result = !type.empty()
                                  ? gpu.run(kernel + "_" + type, warp, in, out, numbers[0], numbers[1], numbers[2])
                              : numbers[0] != 0 ? gpu.run(kernel, warp, in, out, numbers[0])
                                                : gpu.run(kernel, warp, in, out);
  expect_clean(result);
  return result.record.counters;
}

TEST(Counters, MatchNsightComputeOnAnH100) {
  for (const Isa isa : usable_isas()) {
    Gpu gpu(compiled("counted"), {.isa = isa});
    std::ifstream recording("h100/counters.tsv");
    std::string line;
    std::getline(recording, line);
    int rows = 0;
    for (std::string name; std::getline(recording, name, '\t') && std::getline(recording, line); ++rows) {
      std::array<u64, 6> recorded{};
      std::istringstream numbers(line);
      for (u64& number : recorded) numbers >> number;

      const Counters ours = count(gpu, name);
      EXPECT_EQ((std::array{ours.global_load_requests, ours.global_load_sectors, ours.global_store_requests,
                            ours.global_store_sectors, ours.shared_load_conflicts, ours.shared_store_conflicts}),
                recorded)
          << name;
    }
    EXPECT_EQ(rows, 136);
  }
}

TEST(Counters, AreKeptByLine) {
  Gpu gpu(compiled("counted"));
  const LaunchRecord record =
      gpu.run("add", {{4}, {256}}, gpu.zeros<float>(1000), gpu.zeros<float>(1000), gpu.zeros<float>(1000), 1000).record;
  const auto marked = [&](const std::string& mark) {
    return *std::find_if(record.lines.begin(), record.lines.end(),
                         [&](const LineCounters& line) { return line_at(line.place).ends_with(mark); });
  };
  const Counters adds = marked("// adds").counters;
  EXPECT_EQ((std::array{adds.global_load_requests, adds.global_load_sectors, adds.global_store_sectors,
                        adds.global_load_bytes, adds.flops}),
            (std::array<u64, 5>{64, 250, 125, 8000, 1000}));
  EXPECT_EQ(marked("// adds").instruction_mix.at("float"), 32U);
  EXPECT_EQ(marked("// branches").counters.branches, 32U);
  EXPECT_EQ(marked("// branches").counters.divergent_branches, 1U);
  Counters sum;
  for (const LineCounters& line : record.lines) sum += line.counters;
  EXPECT_EQ(sum.flops, record.counters.flops);
  EXPECT_EQ(sum.global_load_sectors, record.counters.global_load_sectors);
}

// Patterns are cached between requests, so runs of regular and irregular warps are mixed.
TEST(Counters, AndLoadedValuesAreRightForRandomPatterns) {
  constexpr u32 warps = 2000;
  constexpr u32 skipped = ~u32{0};
  std::mt19937 random(5);
  std::vector<u32> indexes;
  u64 sectors = 0;
  for (u32 warp = 0, stride = 0, lanes = all_lanes; warp < warps; ++warp) {
    if (random() % 4 == 0) stride = random() % 5;
    if (random() % 4 == 0) lanes = random() % 2 == 0 ? all_lanes : random() >> random() % 32;
    const u32 start = random() % 500;
    std::set<u32> touched;
    for (u32 lane = 0; lane < warp_size; ++lane) {
      indexes.push_back(!has_lane(lanes, lane) ? skipped : stride == 4 ? random() % 600 : start + lane * stride);
      if (has_lane(lanes, lane)) touched.insert(indexes.back() / 8);
    }
    sectors += touched.size();
  }
  std::vector<u32> table(600);
  for (u32 i = 0; i < table.size(); ++i) table[i] = ~i;
  for (const Isa isa : usable_isas()) {
    Gpu gpu(kernel_with(R"(mad.wide.u32 %d0, %t, 4, %a; ld.global.u32 %r0, [%d0]; setp.ne.u32 %p0, %r0, -1;
                           mad.wide.u32 %d1, %r0, 4, %b; mov.u32 %r1, 0; @%p0 ld.global.u32 %r1, [%d1];
                           not.b32 %r1, %r1; st.global.u32 [%d0], %r1;)"),
            {.isa = isa});
    const auto buffer = gpu.upload(indexes);
    EXPECT_EQ(gpu.run("k", {{warps / 4}, {128}}, buffer, gpu.upload(table)).record.counters.global_load_sectors,
              sectors + 4 * warps);
    EXPECT_TRUE(copy_of(buffer) == indexes);
  }
}

}  // namespace
}  // namespace warpgauge::engine
