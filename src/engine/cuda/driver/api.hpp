#pragma once

// What the functions of libcuda share.

#include <cuda.h>

#include "engine/cuda/core/device.hpp"
#include "engine/cuda/core/reporter.hpp"
#include "engine/cuda/core/runtime.hpp"

namespace warpgauge::cuda {

/// Runs the body of a driver function.
CUresult drive(ApiBody body, Needs needs = Needs::context);

}  // namespace warpgauge::cuda
