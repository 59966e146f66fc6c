#pragma once

// Operands of instructions that each lane executes by itself, and whose operand lists vary with their modifiers.

#include "engine/memory/access.hpp"
#include "engine/program/decoder.hpp"

namespace warpgauge::engine {

/// A value among an op's operands. One that the instruction does not have converts to false.
class LaneValue {
 public:
  LaneValue() = default;
  LaneValue(Decoder& decoder, const ptx::Operand& operand, ptx::Type type) {
    decoder.read(operand, type);
    index_ = static_cast<s32>(decoder.info().operands.size()) - 1;
  }

  explicit operator bool() const { return index_ >= 0; }
  [[nodiscard]] u64 in(const Warp& warp, const Op& op, unsigned lane) const {
    return warp.get(op.info->operands[index_], lane);
  }

  [[nodiscard]] const Lanes<u32>& words_in(const Warp& warp, const Op& op) const { return warp.words(op.slot(index_)); }

 private:
  s32 index_ = -1;
};

/// An operand of the form `[base + offset]`.
class LaneAddress {
 public:
  LaneAddress() = default;
  LaneAddress(Decoder& decoder, const ptx::Operand& operand, ptx::Space space)
      : offset_(decoder.address(operand, space)),
        index_(static_cast<s32>(decoder.info().operands.size()) - 1),
        space_(space) {}

  explicit operator bool() const { return index_ >= 0; }
  /// Returns the generic address.
  [[nodiscard]] Address in(const Warp& warp, const Op& op, unsigned lane) const {
    return to_generic(space_, warp.get(op.info->operands[index_], lane) + static_cast<u64>(offset_));
  }

 private:
  s64 offset_ = 0;
  s32 index_ = -1;
  ptx::Space space_ = ptx::Space::generic;
};

/// Makes a Handler of a function that executes an op for one lane.
template <void (*body)(Warp&, const Op&, unsigned)>
const Op* step_each_lane(Warp& warp, const Op* op) {
  for (const unsigned lane : EachLane(warp.active)) body(warp, *op, lane);
  return warp.next_op(op);
}

}  // namespace warpgauge::engine
