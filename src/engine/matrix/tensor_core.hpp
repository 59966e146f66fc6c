#pragma once

// The arithmetic of the tensor cores, which mma, wmma, wgmma and tcgen05.mma share. Results equal those of the modelled
// GPU to the bit. summation.hpp describes the rule.

#include <cstddef>

#include "engine/matrix/fragment.hpp"
#include "engine/options.hpp"

namespace warpgauge::engine::matrix {

/// Converts elements exactly. Each word of `bits` holds one element in its low bits, and its other bits are ignored.
/// A tf32 takes the whole word, of which the low 13 bits are ignored. The element must not be s32 or f64.
void to_floats(Element element, const u32* bits, std::size_t count, float* values);

/// The instruction that asks for a product.
enum class Family : u8 { mma, wgmma, tcgen05, wmma };

/// The product that one instruction computes. Its m and n are multiples of 8, m is at most 128, and k at most 256.
struct TensorProduct {
  int architecture;  ///< That of the modelled GPU, such as 90.
  Isa isa;
  Family family;
  Shape shape;  ///< If A is sparse, k counts only the stored elements of a row, and B has 2 * k rows.
  Element a, b, c, d;
  bool saturates;         ///< .satfinite
  const float* a_values;  ///< Row-major, m x k.
  const float* b_values;  ///< Row-major, with n columns.
  /// If A is sparse, b_rows[i * k + j] is the row of B that A's stored element (i, j) multiplies.
  const u8* b_rows = nullptr;
  unsigned scale_blocks = 0;        ///< The number of equal blocks along k that have scales of their own.
  const float* a_scales = nullptr;  ///< Row-major, m x scale_blocks.
  const float* b_scales = nullptr;  ///< Row-major, scale_blocks x n.
  Element scale = Element::ue8m0;   ///< The type that the scales were converted from.
};

/// Computes D = A * B + C. `accumulators` is a row-major m x n matrix that holds C on entry and D on return. Each word
/// holds one element: an f32, an s32, or an f16 in its low half.
void multiply_accumulate(const TensorProduct& product, u32* accumulators);

}  // namespace warpgauge::engine::matrix
