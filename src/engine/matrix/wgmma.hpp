#pragma once

#include <span>

#include "engine/program/op.hpp"

namespace warpgauge::engine {

class Decoder;

void decode_wgmma(Decoder& decoder);

namespace matrix {

inline constexpr unsigned wgmma_rows_per_warp = 16;

/// The registers among the operands of a wgmma's op.
struct WgmmaRegisters {
  std::span<const Operand> accumulators;
  std::span<const Operand> a;  ///< Empty if A is in shared memory.
  bool has_halves;             ///< Each accumulator register holds two neighbouring columns.

  explicit WgmmaRegisters(const Op& op);

  /// Where a lane's part of an accumulator register lies in the warp's 16 rows.
  [[nodiscard]] unsigned row_of(unsigned reg, unsigned lane) const {
    return lane / 4 + (has_halves ? reg : reg / 2) % 2 * 8;
  }
  [[nodiscard]] unsigned column_of(unsigned reg, unsigned lane) const {
    return lane % 4 * 2 + (has_halves ? reg / 2 * 8 : reg / 4 * 8 + reg % 2);
  }
  static unsigned row_of_a(unsigned reg, unsigned lane) { return lane / 4 + reg % 2 * 8; }
};

}  // namespace matrix
}  // namespace warpgauge::engine
