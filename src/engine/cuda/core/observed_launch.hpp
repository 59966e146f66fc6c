#pragma once

#include <functional>

#include "engine/cuda/core/kernel_launch.hpp"

namespace warpgauge::cuda {

/// Lets the observer surround `run`, whose exception is thrown again afterwards.
void run_observed(engine::Engine& engine, const KernelLaunch& launch, const std::function<void()>& run);

}  // namespace warpgauge::cuda
