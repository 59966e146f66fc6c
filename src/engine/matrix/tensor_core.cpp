#include "engine/matrix/tensor_core.hpp"

#include <algorithm>
#include <vector>

#include "engine/matrix/summation.hpp"
#include "engine/vector/table.hpp"

namespace warpgauge::engine::matrix {
namespace {

const TensorKernels& kernels_for(Isa isa) {
  static const Isa widest = widest_isa();
  isa = std::min(isa, widest);
  return isa == Isa::avx512 ? avx512_tensor_kernels : isa == Isa::avx2 ? avx2_tensor_kernels : portable_tensor_kernels;
}

/// Hopper and the data-center Blackwells have no mma for fp8, and ptxas builds one from two mma of halves.
bool is_built_from_halves(const TensorProduct& product) {
  return product.family == Family::mma && bits_of(product.a) == 8 && product.architecture >= 90 &&
         product.architecture < 120;
}

/// The first mma takes the even pairs of each row of A and starts from zero, and the second adds the odd pairs. C is
/// added last, by an ordinary addition that rounds to nearest.
void multiply_as_halves(const TensorKernels& kernels, const TensorProduct& product, u32* accumulators) {
  const auto [m, n, k] = product.shape;
  const std::size_t count = std::size_t{m} * n, rows_per_pair = product.b_rows == nullptr ? 2 : 4;
  // The vectors keep their memory from one instruction to the next.
  thread_local struct {
    std::vector<float> a, b;
    std::vector<u8> b_rows;
    std::vector<u32> sums;
  } scratch;
  auto& [a, b, b_rows, sums] = scratch;
  a.resize(std::size_t{m} * k / 2);
  b.resize(k / 4 * rows_per_pair * n);
  b_rows.resize(product.b_rows == nullptr ? 0 : a.size());
  sums.assign(count, 0);
  const TensorProduct half{product.architecture,
                           product.isa,
                           Family::mma,
                           {m, n, k / 2},
                           Element::f16,
                           Element::f16,
                           product.d,
                           product.d,
                           false,
                           a.data(),
                           b.data(),
                           b_rows.empty() ? nullptr : b_rows.data()};
  for (std::size_t parity = 0; parity < 2; ++parity) {
    for (std::size_t i = 0; i < a.size(); i += 2) std::copy_n(product.a_values + 2 * (i + parity), 2, &a[i]);
    for (std::size_t i = 0; i < b_rows.size(); ++i) {
      const u8 row = product.b_rows[i / 2 * 4 + 2 * parity + i % 2];
      b_rows[i] = row / 8 * 4 + row % 4;
    }
    for (std::size_t pair = 0, size = rows_per_pair * n; pair < k / 4; ++pair)
      std::copy_n(product.b_values + (2 * pair + parity) * size, size, &b[pair * size]);
    kernels.multiply_floats(half, summation_of(half), sums.data());
  }
  kernels.add_nearest(product.d, sums.data(), product.c, accumulators, count);
}

}  // namespace

void to_floats(Element element, const u32* bits, std::size_t count, float* values) {
  static const auto convert = kernels_for(default_isa()).to_floats;
  convert(element, bits, count, values);
}

void multiply_accumulate(const TensorProduct& product, u32* accumulators) {
  // Eight columns would leave half of an AVX-512 vector idle.
  const TensorKernels& kernels = kernels_for(product.shape.n == 8 ? std::min(product.isa, Isa::avx2) : product.isa);
  if (product.d == Element::s32) return kernels.multiply_integers(product, accumulators);
  if (is_built_from_halves(product)) return multiply_as_halves(kernels, product, accumulators);
  kernels.multiply_floats(product, summation_of(product), accumulators);
}

}  // namespace warpgauge::engine::matrix
