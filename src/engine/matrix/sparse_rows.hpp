#pragma once

#include "engine/lanes.hpp"

namespace warpgauge::engine::matrix {

/// Finds the row of B that each stored element of one row of a sparse A multiplies.
///
/// The row's metadata has a 2-bit index for each stored unit, which picks one of four units. A unit is an element of 8
/// or 16 bits, two elements of 4 bits, or half an element of 32 bits.
inline void decode_sparse_row(u64 metadata, unsigned stored_bits, unsigned depth, u8* b_rows) {
  for (unsigned j = 0; j < depth; ++j) {
    const unsigned unit = stored_bits == 32 ? 2 * j : stored_bits == 4 ? j / 2 : j;
    const unsigned position = unit / 2 * 4 + (metadata >> (2 * unit) & 3);
    b_rows[j] = static_cast<u8>(stored_bits == 32 ? position / 2 : stored_bits == 4 ? 2 * position + j % 2 : position);
  }
}

}  // namespace warpgauge::engine::matrix
