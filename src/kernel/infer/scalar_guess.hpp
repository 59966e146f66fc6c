#pragma once

#include "kernel/infer/geometry.hpp"
#include "kernel/infer/recipe.hpp"

namespace warpgauge::kernel {

/// Gives each scalar of `recipe` that is still inferred its values.
void guess_scalars(Recipe& recipe, const Geometry& geometry, const Signature& signature, std::uint32_t block_threads);

/// One of `degree` sizes that the work grows with, at each Scale. Sizes differ from each other, so that a swapped one
/// shows. The last gets the largest: it is usually a row's length.
std::array<int, 4> size_for(std::size_t degree, std::size_t from_last);

}  // namespace warpgauge::kernel
