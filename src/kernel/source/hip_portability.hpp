#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/finding.hpp"

namespace warpgauge::kernel {

/// What preprocessed HIP source means only on an AMD GPU: an `unsupported` error for each builtin or attribute of
/// AMD's compiler, and a `wave-size` warning for each line that visibly assumes 64 lanes.
std::vector<Finding> find_amd_assumptions(std::string_view preprocessed);

/// A `not-tested` warning for the first conditional of a file that asks whether it is built for AMD.
std::vector<Finding> find_amd_branches(std::string_view source, const std::string& file);

}  // namespace warpgauge::kernel
