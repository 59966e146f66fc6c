#pragma once

// Estimates how long one block takes if it has an SM to itself, which is how long its busiest warp takes.
//
// A warp issues its instructions in order, and stalls when one needs a result that is not ready. ptxas hides those
// stalls by moving loads up, as far as their addresses, the free registers, and earlier stores and barriers allow. The
// model walks through the code once in the same way, and multiplies each instruction's cycles by how often it ran.

#include "engine/cost/cache_model.hpp"

namespace warpgauge::engine {

struct BlockLatency {
  /// The cycles of an average block, indexed like Program::sources. A stall counts for the instruction that is awaited.
  std::vector<double> cycles;
  double longest = 0;  ///< The cycles of the slowest block that was followed.
};

BlockLatency estimate_block_latency(const LaunchFacts& launch, const CacheTraffic& traffic);

}  // namespace warpgauge::engine
