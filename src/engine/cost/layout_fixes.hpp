#pragma once

#include "engine/cost/launch_facts.hpp"

namespace warpgauge::engine {

/// Tries paddings and swizzles of each shared array that has bank conflicts, by replaying all the requests that were
/// recorded for that array. If one removes most conflicts and saves passes, the conflicting lines of `estimate` get it.
void suggest_layout_fixes(const LaunchFacts& launch, std::span<const SharedRequest> requests, KernelEstimate& estimate);

}  // namespace warpgauge::engine
