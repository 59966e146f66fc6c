#pragma once

// The faults that end a launch which cannot finish. Each says what every group of warps in the cluster waits for.

#include "engine/findings/findings.hpp"

namespace warpgauge::engine {

class Cluster;

/// Every thread of the cluster waits at a barrier that cannot complete, or spins on a value that no thread will change.
Fault deadlock_fault(const Cluster& cluster, bool blocks_left_unstarted = false);
Fault timeout_fault(const Block& block, ThreadAt at);

}  // namespace warpgauge::engine
