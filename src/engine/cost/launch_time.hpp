#pragma once

// The cost model. For each resource of the GPU it computes how long the launch would take if only that resource limited
// it. A launch takes at least the longest of those times, and somewhat longer if several are close to each other.
// docs/kernels/estimates.md describes the model for users, and docs/reference/figures.md gives its measured error.

#include "engine/cost/launch_facts.hpp"

namespace warpgauge::engine {

/// `launch_ns` is the time of an empty kernel that is launched in the same way.
KernelEstimate estimate_launch(const LaunchFacts& launch, double launch_ns);

}  // namespace warpgauge::engine
