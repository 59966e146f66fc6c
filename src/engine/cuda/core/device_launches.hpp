#pragma once

// The runtime that kernels call: launches from device code, and the conditions of graphs. It is written in PTX and
// linked into the modules that need it. A kernel only notes its children, which start once it has ended; CUDA allows
// that order, since a parent cannot wait for them.

#include <vector>

#include "engine/cuda/core/kernel_launch.hpp"

namespace warpgauge::cuda {

ptx::Module with_device_runtime(ptx::Module module);

/// The launches that a kernel just made, with those of the tail stream last.
std::vector<KernelLaunch> take_children(const KernelLaunch& parent);

}  // namespace warpgauge::cuda
