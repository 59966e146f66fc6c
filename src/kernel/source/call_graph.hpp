#pragma once

#include <vector>

#include "ptx/module.hpp"

namespace warpgauge::kernel {

/// A kernel, and every function that it names, directly or not.
std::vector<const ptx::Function*> reachable_from(const ptx::Module& module, const ptx::Function& kernel);

}  // namespace warpgauge::kernel
