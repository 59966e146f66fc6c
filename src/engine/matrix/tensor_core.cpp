#include "engine/matrix/tensor_core.hpp"

#include <algorithm>

#include "engine/matrix/summation.hpp"
#include "engine/vector/table.hpp"

namespace warpgauge::engine::matrix {
namespace {

const TensorKernels& kernels_for(Isa isa) {
  static const Isa widest = widest_isa();
  isa = std::min(isa, widest);
  return isa == Isa::avx512 ? avx512_tensor_kernels : isa == Isa::avx2 ? avx2_tensor_kernels : portable_tensor_kernels;
}

}  // namespace

void to_floats(Element element, const u32* bits, std::size_t count, float* values) {
  static const auto convert = kernels_for(default_isa()).to_floats;
  convert(element, bits, count, values);
}

void multiply_accumulate(const TensorProduct& product, u32* accumulators) {
  const TensorKernels& kernels = kernels_for(product.isa);
  if (product.d == Element::s32) return kernels.multiply_integers(product, accumulators);
  kernels.multiply_floats(product, summation_of(product), accumulators);
}

}  // namespace warpgauge::engine::matrix
