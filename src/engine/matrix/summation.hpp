#pragma once

// How a tensor core sums floating-point products. It does not add them one after another. It takes a group of exact
// products together with the accumulator, and then:
//
//   1. finds the largest exponent among the terms that are not zero. A product's exponent is the sum of its factors'
//      exponents, and a subnormal factor has the least exponent of its type;
//   2. truncates each term toward zero, to a fixed number of bits below that exponent;
//   3. adds the terms exactly;
//   4. rounds the sum toward zero to an f32, or to the nearest f16. A sum that is too large becomes infinite, and a
//   zero
//      is always positive.
//
// The result is the accumulator of the next group. The widths depend on the GPU and the types, and are listed with
// their sources in docs/kernels/tensor-cores.md. vector/tensor_core.hpp implements the rule.

#include "engine/matrix/tensor_core.hpp"

namespace warpgauge::engine::matrix {

struct Summation {
  unsigned group = 16;                 ///< The number of products that are summed at once.
  int fraction_bits = 25;              ///< The bits that each term keeps below the largest exponent.
  int least_exponent = -133;           ///< Terms are never aligned to a smaller exponent than this.
  unsigned result_fraction_bits = 23;  ///< The bits that an f32 result keeps.
  /// Block-scaled fp4 first adds runs of 16 products exactly. Each run is one term, whose exponent is its scales'.
  unsigned products_per_term = 1;
};

Summation summation_of(const TensorProduct& product);

/// The exponent of the type's subnormal numbers.
constexpr int least_exponent_of(Element element) {
  switch (element) {
    case Element::e2m1:
    case Element::e2m3:
      return 0;
    case Element::e3m2:
      return -2;
    case Element::e4m3:
    case Element::ue4m3:
      return -6;
    case Element::e5m2:
    case Element::f16:
      return -14;
    case Element::ue8m0:
      return -127;
    default:
      return -126;
  }
}

/// The loops of tensor_core.hpp, which are compiled for each instruction set.
struct TensorKernels {
  void (*to_floats)(Element, const u32* bits, std::size_t count, float* values);
  void (*multiply_floats)(const TensorProduct&, const Summation&, u32* accumulators);
  void (*multiply_integers)(const TensorProduct&, u32* accumulators);
  /// Adds `sums`, of type `d`, to `accumulators`, whose type changes from `c` to `d`. Both are f16 or f32.
  void (*add_nearest)(Element d, const u32* sums, Element c, u32* accumulators, std::size_t count);
};

extern const TensorKernels portable_tensor_kernels, avx2_tensor_kernels, avx512_tensor_kernels;

}  // namespace warpgauge::engine::matrix
