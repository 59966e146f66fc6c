#pragma once

// Which lanes hold the metadata of mma.sp and the scales of a block-scaled mma. The four lanes of quad g serve rows g
// and g + 8 of A, and column g of B. Where fewer than four are needed, a selector operand says which.

#include "engine/matrix/fragment.hpp"

namespace warpgauge::engine::matrix {

/// Where a stored element of a sparse A finds its position: the row of B that it multiplies is
/// `first_row + (metadata[lane] >> shift & mask) * step`.
struct SparseIndex {
  u8 lane, shift, mask, first_row, step;
};

/// Returns the indices of a sparse A with 16 rows of `stored` elements each, in row-major order. It returns none if no
/// instruction has such a matrix, or allows this selector for it.
std::vector<SparseIndex> sparse_indices_of(unsigned stored, unsigned element_bits, u64 selector);

constexpr unsigned a_scale_lane(unsigned row, unsigned thread_selector) {
  return row % 8 * 4 + thread_selector % 2 * 2 + row / 8;
}

constexpr unsigned b_scale_lane(unsigned column, unsigned thread_selector) { return column * 4 + thread_selector % 4; }

}  // namespace warpgauge::engine::matrix
