#pragma once

#include <string>

#include "engine/matrix/shared_matrix.hpp"

namespace warpgauge::engine::tcgen05 {

/// The .kind of tcgen05.mma. From mxf8f6f4 on, the factors have block scales.
enum class Kind : u8 { f16, tf32, f8f6f4, i8, mxf8f6f4, mxf4, mxf4nvf4 };

/// What the modifiers of a tcgen05.mma say.
struct MultiplyForm {
  Kind kind = Kind::f16;
  u32 block_count = 1;
  bool is_sparse = false;
  bool is_weight_stationary = false;
  unsigned scale_blocks = 0;  ///< The number of scales in each row.
};

/// The shape and the types of a tcgen05.mma, which it takes from a register.
struct InstructionDescriptor {
  unsigned m = 0, n = 0;
  matrix::OperandFormat a, b;
  matrix::Element d = matrix::Element::f32;
  matrix::Element scale = matrix::Element::ue8m0;
  bool saturates = false;
  unsigned metadata_selector = 0;
  unsigned a_scale_byte = 0, b_scale_byte = 0;  ///< Where a row's first scale is in its word.

  /// Returns a clause that says why the bits are invalid for this form, or an empty string.
  std::string decode(u32 bits, const MultiplyForm& form);
};

/// Whether the zero-column mask of a weight-stationary product replaces a column of B by zeros. The result's columns
/// are cut into parts, each of which has a mask of its own.
bool is_column_masked(u64 mask_descriptor, unsigned part, unsigned column_in_part);
/// The column of B at which such a product starts.
constexpr unsigned column_shift_of(u64 mask_descriptor) { return mask_descriptor >> 56 & 63; }

}  // namespace warpgauge::engine::tcgen05
