#pragma once

// The product that one mma or wmma.mma computes, from registers to registers.

#include "engine/matrix/selectors.hpp"
#include "engine/matrix/summation.hpp"
#include "engine/numeric/soft_float.hpp"

namespace warpgauge::engine::matrix {

/// The registers that an instruction reads.
struct ProductInputs {
  PackedRegisters a, b, c;
  /// A sparse product's metadata. After that, if there are block scales, those of A and of B, each followed by its byte
  /// selector and its thread selector.
  PackedRegisters extras;
};

/// D = A * B + C.
struct Product {
  /// The shape, the types and the options, with no pointers to values yet.
  TensorProduct tensor;
  /// The element of A's and B's fragments is u8 where narrower floats are padded to bytes.
  Fragment a, b, c, d;
  unsigned batches = 1;
  bool counts_differences = false;             ///< .xor.popc; otherwise bits are multiplied, which is .and.popc.
  Rounding rounding = Rounding::nearest_even;  ///< The rounding mode of an f64 product.
  /// If A is sparse, where each of its stored elements finds its position, in row-major order.
  std::vector<SparseIndex> sparse_indices;
  Summation summation;  ///< prepare() sets it.

  [[nodiscard]] bool is_sparse() const { return !sparse_indices.empty(); }
  /// The positions of the scales among the extra registers.
  [[nodiscard]] unsigned a_scale_register() const { return is_sparse() ? 1 : 0; }
  [[nodiscard]] unsigned b_scale_register() const { return a_scale_register() + 3; }

  /// Call once, when the fragments are set.
  void prepare();
  void compute(const ProductInputs& inputs, PackedRegisters& d_registers) const;

  /// prepare() renumbers the columns of B, C and D. This returns a column's new number.
  static constexpr unsigned renumbered(unsigned column) { return column / 8 * 8 + column % 2 * 4 + column % 8 / 2; }
};

}  // namespace warpgauge::engine::matrix
