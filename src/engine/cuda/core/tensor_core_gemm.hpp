#pragma once

#include <vector>

#include "engine/matrix/fragment.hpp"
#include "engine/options.hpp"

namespace warpgauge::cuda {

/// Returns a * b for packed column-major matrices of m x k and k x n, whose values are of the given types. The sums
/// are those of the modelled GPU's tensor cores, taken in the order of k. Programs compare their own kernels with
/// cuBLAS so closely that a sum in any other order would fail them.
std::vector<float> multiply_on_tensor_cores(const engine::Options& options, engine::matrix::Element a_type,
                                            engine::matrix::Element b_type, int m, int n, int k,
                                            const std::vector<float>& a, const std::vector<float>& b);

}  // namespace warpgauge::cuda
