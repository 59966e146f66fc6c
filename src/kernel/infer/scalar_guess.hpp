#pragma once

#include "kernel/infer/geometry.hpp"
#include "kernel/infer/recipe.hpp"

namespace warpgauge::kernel {

/// Gives each scalar of `recipe` that is still inferred its values.
void guess_scalars(Recipe& recipe, const Geometry& geometry, const Signature& signature, std::uint32_t block_threads);

}  // namespace warpgauge::kernel
