#pragma once

#include <array>

#include "engine/program/op.hpp"

namespace warpgauge::engine {

class Block;

inline constexpr u32 warps_per_warpgroup = 4;

/// The four consecutive warps that execute a wgmma together.
using Warpgroup = std::array<Warp*, warps_per_warpgroup>;

/// The state of a block's warpgroups: which warps have reached a wgmma, and how many registers each warp holds.
class Warpgroups {
 public:
  explicit Warpgroups(Block& block) : block_(block) {}

  void reset() {
    waiting_warps_ = 0;
    extra_registers_ = {};
  }

  /// Makes a warp wait at `op` for the rest of its warpgroup. The last warp to arrive calls `execute` for all four.
  const Op* meet(Warp& warp, const Op& op, void (*execute)(const Warpgroup&, const Op&));
  /// How many warps of this warp's group have not reached the wgmma that it waits at.
  [[nodiscard]] u32 missing_warps(const Warp& warp) const;

  /// For setmaxnreg. Sets how many registers per thread a warp holds beyond those that it started with, which may be
  /// negative. Returns false, and changes nothing, if the other warps have not given up enough.
  bool set_extra_registers(const Warp& warp, s32 extra);

 private:
  Block& block_;
  u32 waiting_warps_ = 0;
  std::array<s16, warp_size> extra_registers_{};
};

}  // namespace warpgauge::engine
