#pragma once

// Which lanes hold the metadata of a sparse A and the scales of a block-scaled mma. The four lanes of quad g serve rows
// g and g + 8 of A, and column g of B. Where fewer than four are needed, a selector operand says which.

#include <span>

#include "engine/matrix/fragment.hpp"

namespace warpgauge::engine::matrix {

/// Where a stored element of a sparse A finds its position, which is the row of B that it multiplies.
struct SparseIndex {
  u8 lane, shift, mask, first_row, step;

  [[nodiscard]] u8 b_row(u32 lane_metadata) const { return first_row + (lane_metadata >> shift & mask) * step; }
};

/// Returns the indices of a sparse A with 16 rows of `stored` elements each, in row-major order. It returns none if no
/// instruction has such a matrix, or allows this selector for it.
std::vector<SparseIndex> sparse_indices_of(unsigned stored, unsigned element_bits, u64 selector);

/// Writes the row of B for each of the indices.
inline void find_b_rows(std::span<const SparseIndex> indices, const Lanes<u32>& metadata, u8* b_rows) {
  for (const SparseIndex& index : indices) *b_rows++ = index.b_row(metadata[index.lane]);
}

constexpr unsigned a_scale_lane(unsigned row, unsigned thread_selector) {
  return row % 8 * 4 + thread_selector % 2 * 2 + row / 8;
}

constexpr unsigned b_scale_lane(unsigned column, unsigned thread_selector) { return column * 4 + thread_selector % 4; }

}  // namespace warpgauge::engine::matrix
