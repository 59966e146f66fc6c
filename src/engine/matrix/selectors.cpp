#include "engine/matrix/selectors.hpp"

namespace warpgauge::engine::matrix {

std::vector<SparseIndex> sparse_indices_of(unsigned stored, unsigned element_bits, u64 selector) {
  if (element_bits < 4 || element_bits > 32 || (stored * element_bits != 128 && stored * element_bits != 256))
    return {};
  // The metadata has 2-bit fields, two for each chunk of four positions. A position holds one element of 8 or 16 bits,
  // two of 4 bits, or half of a tf32.
  const auto field_of = [&](unsigned k) { return element_bits == 4 ? k / 2 : element_bits == 32 ? 2 * k : k; };
  const unsigned lanes = field_of(stored) / 8;
  if (selector >= 4 / lanes) return {};
  std::vector<SparseIndex> indices;
  for (unsigned row = 0; row < 16; ++row) {
    const auto first_lane = static_cast<unsigned>(row % 8 * 4 + selector * lanes);
    for (unsigned k = 0; k < stored; ++k) {
      const unsigned field = field_of(k), chunk = field / 2;
      // For 16 and 32 bits, a lane has 8 fields of each of its two rows. Otherwise it has 16 of one row.
      const bool has_both_rows = element_bits >= 16;
      const unsigned lane = first_lane + (has_both_rows ? field / 8 : field / 16 * 2 + row / 8);
      const unsigned shift = 2 * (has_both_rows ? field % 8 + row / 8 * 8 : field % 16);
      const auto add = [&](unsigned at, u8 mask, unsigned first_row, u8 step) {
        indices.push_back({static_cast<u8>(lane), static_cast<u8>(at), mask, static_cast<u8>(first_row), step});
      };
      if (element_bits == 32) {
        add(shift + 1, 1, 2 * chunk, 1);
      } else if (element_bits == 4) {
        add(shift, 3, 8 * chunk + k % 2, 2);
      } else {
        add(shift, 3, 4 * chunk, 1);
      }
    }
  }
  return indices;
}

}  // namespace warpgauge::engine::matrix
