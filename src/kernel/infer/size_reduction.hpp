#pragma once

// If the sizes that the user gave are too large to run whole, the values are compared at smaller ones. A kernel may
// rely on properties of its sizes, so the smaller ones keep as many as they can.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/parameters.hpp"

namespace warpgauge::kernel {

using NamedSizes = std::map<std::string, std::uint64_t>;

/// Returns ever smaller replacements for these sizes. Each keeps a size's remainder by a large power of two, and its
/// divisibility by 3. Sizes that are equal stay equal, and the others keep their order. Small sizes do not change.
std::vector<NamedSizes> reductions_of(const NamedSizes& sizes);

/// The `--arg` settings that set these sizes.
std::vector<Given> arguments_for(const NamedSizes& sizes);

}  // namespace warpgauge::kernel
