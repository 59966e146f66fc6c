#pragma once

// A sampled launch runs some blocks of a grid that is too large to run whole. They run one after another, in the order
// that block_choice.hpp gives, until a budget of instructions is spent. So the sample is the same on every machine.

#include <functional>

#include "engine/run/scheduler.hpp"

namespace warpgauge::engine {

struct SampledRun {
  /// The findings and the fault are those of the blocks that ran. The counts are an estimate for the whole grid.
  ChunkResult total;
  SampleRecord record;
};

/// `run` runs one part of the grid, and returns its result.
SampledRun run_sample(const Grid& grid, const std::function<ChunkResult(const GridPart&)>& run);

}  // namespace warpgauge::engine
