#pragma once

#include <vector>

#include "engine/run/grid.hpp"

namespace warpgauge::engine {

struct ChosenCluster {
  u64 number = 0;
  bool is_essential = false;  ///< It runs even if the budget is spent.
  bool is_representative =
      false;  ///< It was drawn without regard to its place, so it stands for those that do not run.
};

/// Returns the clusters for a sampled launch, most important first and without repeats. They are the first and the
/// last, those where an index may pass 2^31 or 2^32, the corners and edges, the cost model's probes, and evenly spread
/// ones with their neighbours. If blocks may wait for earlier blocks, they are the first of the grid instead. The
/// choice does not depend on the seed.
std::vector<ChosenCluster> choose_clusters(const Grid& grid);

}  // namespace warpgauge::engine
