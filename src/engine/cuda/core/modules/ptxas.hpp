#pragma once

#include <cstdint>
#include <string>

#include "engine/cuda/core/modules/module_image.hpp"

namespace warpgauge::cuda {

/// Compiles one kernel for sm_`architecture`, unless the build cache has the answer, and returns its registers and
/// stack. With `is_relocatable`, the PTX may use symbols that it does not define. Throws an Error that says why there
/// is no answer.
RegisterUse count_registers_with_ptxas(const PtxPart& part, const std::string& kernel, int architecture,
                                       bool is_relocatable);

}  // namespace warpgauge::cuda
