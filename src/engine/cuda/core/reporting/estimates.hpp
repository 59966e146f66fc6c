#pragma once

// Connects the cost model to the runtime's launches, copies and library calls, as WARPGAUGE_ENGINE_ESTIMATE asks.

#include "engine/cuda/core/memory/transfer.hpp"
#include "engine/cuda/core/modules/kernel_launch.hpp"

namespace warpgauge::cuda {

/// Returns null if the launch is not to be estimated. The request refers to `launch`.
std::optional<engine::EstimateRequest> request_estimate(const KernelLaunch& launch, bool is_in_graph);

void estimate_transfer(const Copy& copy, const engine::DeviceMemory& memory);
void estimate_transfer(const Fill& fill);
/// Notes that the estimate leaves out this library function's work.
void note_not_estimated(const char* function);

}  // namespace warpgauge::cuda
