#pragma once

// The calling thread's context, as a Device for probing.

#include "agent/cuda/hook.hpp"
#include "agent/probing/prober.hpp"

namespace warpgauge::agent {

CUcontext current_context();
int current_device();

/// Null where nothing is probed. Call it under the agent's lock.
Prober* current_prober();

Queue queue_of(CUstream stream, bool per_thread);

}  // namespace warpgauge::agent
