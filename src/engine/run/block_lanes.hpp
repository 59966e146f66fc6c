#pragma once

#include "engine/run/warp.hpp"

namespace warpgauge::engine {

class PhaseJournal;

/// A set of a block's threads. Nearly all warps are wholly inside it or outside it, and those need no LaneMask.
class BlockLanes {
 public:
  [[nodiscard]] WarpMask warps() const { return whole_ | partial_; }
  [[nodiscard]] WarpMask whole_warps() const { return whole_; }
  [[nodiscard]] WarpMask partial_warps() const { return partial_; }
  /// The warp must be one of warps().
  [[nodiscard]] LaneMask of(unsigned warp) const { return has_lane(whole_, warp) ? all_lanes : lanes_[warp]; }

  void assign_whole(WarpMask warps) {
    whole_ = warps;
    partial_ = 0;
  }
  void assign(const BlockLanes& other) {
    whole_ = other.whole_;
    partial_ = other.partial_;
    for (const unsigned warp : EachLane(other.partial_)) lanes_[warp] = other.lanes_[warp];
  }
  /// Adds lanes of a warp that is not whole yet.
  void add(unsigned warp, LaneMask lanes) {
    if (has_lane(partial_, warp)) lanes |= lanes_[warp];
    lanes_[warp] = lanes;
    if (lanes == all_lanes) {
      whole_ |= lane_bit(warp);
      partial_ &= ~lane_bit(warp);
    } else if (lanes != 0) {
      partial_ |= lane_bit(warp);
    }
  }
  /// Adds a set that has no thread in common with this one.
  void add(const BlockLanes& other) {
    whole_ |= other.whole_;
    for (const unsigned warp : EachLane(other.partial_)) add(warp, other.lanes_[warp]);
  }

 private:
  WarpMask whole_ = 0;
  /// Indexed by warp, and valid only for the partial ones. It lies between the two masks so that the compiler does not
  /// read them as one word, which would defeat store forwarding.
  std::array<LaneMask, warp_size> lanes_;
  WarpMask partial_ = 0;
};

/// One operand of all the warps of a block.
struct OperandOfWarps {
  std::byte* first;
  std::size_t stride;

  template <class T = std::byte>
  [[nodiscard]] T& of(unsigned warp) const {
    return *reinterpret_cast<T*>(first + warp * stride);
  }
};

/// What a BlockHandler runs for.
struct RunningWarps {
  Warp* warps = nullptr;
  /// The bytes from an operand of one warp to the same operand of the next, indexed by OperandBank.
  std::array<u32, operand_bank_count> strides{};
  PhaseJournal* journal = nullptr;  ///< Null for hoisted ops, which do not access memory.
  BlockLanes lanes;

  [[nodiscard]] OperandOfWarps operand(Slot slot) const {
    return {&warps->at<std::byte>(slot), strides[static_cast<u8>(slot.bank())]};
  }
};

}  // namespace warpgauge::engine
