#pragma once

// Estimates which of a launch's sectors come from L1, from L2 and from DRAM.
//
// L1 serves a sector that the same block has used before, unless the resident blocks have used more data since than it
// holds. Blocks are not taken to help each other there.
//
// L2 serves a sector that an earlier block has used. Blocks start in the order of their numbers, so the model doubles a
// group of consecutive blocks for as long as the group's data fits in L2, and each such group reads its data once.

#include "engine/cost/launch_facts.hpp"

namespace warpgauge::engine {

/// Where the accesses of one instruction to global memory go, over the whole launch.
struct InstructionTraffic {
  double l1_passes = 0;
  double l2_bytes = 0;
  double dram_bytes = 0;
  double latency = 0;  ///< Of a load, in cycles and on average.
};

struct CacheTraffic {
  std::vector<InstructionTraffic> instructions;  ///< Indexed like Program::sources.
  double local_miss_rate = 0;                    ///< The share of local memory accesses and spills that go to L2.
};

CacheTraffic estimate_traffic(const LaunchFacts& launch);

}  // namespace warpgauge::engine
