#include "engine/matrix/summation.hpp"

#include <algorithm>

namespace warpgauge::engine::matrix {

Summation summation_of(const TensorProduct& product) {
  const int architecture = product.architecture;
  const unsigned input_bits = std::max(8U, bits_of(product.a));
  // A group is a fixed number of bits of a row of A.
  const unsigned group_bits = architecture < 75 ? 64 : architecture < 90 ? 128 : 256;
  Summation summation{.group = std::min(group_bits / input_bits, product.shape.k),
                      .fraction_bits = architecture < 75   ? 23
                                       : architecture < 90 ? 24
                                                           : 25};
  summation.least_exponent = (product.d == Element::f16 ? 4 : -108) - summation.fraction_bits;
  // ptxas splits a wmma of tf32 into instructions whose k is 4.
  if (product.family == Family::wmma && product.a == Element::tf32) summation.group = 4;
  if (input_bits == 8 && architecture < 100) summation.fraction_bits = summation.result_fraction_bits = 13;
  if (product.scale_blocks != 0 && product.a == Element::e2m1 && product.shape.k >= 64) {
    summation.group = product.shape.k;
    summation.fraction_bits = 35;
    summation.products_per_term = 16;
  }
  return summation;
}

}  // namespace warpgauge::engine::matrix
