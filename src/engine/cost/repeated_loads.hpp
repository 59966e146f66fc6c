#pragma once

#include <vector>

#include "ptx/module.hpp"

namespace warpgauge::engine {

/// ptxas drops a read-only load if an earlier one in the same straight-line code has read the same
/// address. nvcc leaves such loads in the PTX of unrolled loops that use __ldg(). Returns, for each
/// instruction of the body, whether it is one.
std::vector<bool> find_repeated_loads(const ptx::Function& function);

}  // namespace warpgauge::engine
