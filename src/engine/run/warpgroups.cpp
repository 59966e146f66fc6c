#include "engine/run/warpgroups.hpp"

#include <fmt/core.h>

#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

u32 first_warp_of_group(const Warp& warp) { return warp.index / warps_per_warpgroup * warps_per_warpgroup; }

u32 warps_of_group(const Warp& warp) { return low_mask(warps_per_warpgroup) << first_warp_of_group(warp); }

[[noreturn]] void fail(const Warp& warp, const Op& op, const std::string& message) {
  throw lane_fault(warp, op, first_lane(warp.active), LaunchStatus::illegal_instruction,
                   FindingKind::barrier_divergence, message,
                   "all 128 threads of a warpgroup, which starts at a multiple of 128, must execute the same wgmma");
}

}  // namespace

const Op* Warpgroups::meet(Warp& warp, const Op& op, void (*execute)(const Warpgroup&, const Op&)) {
  if (warp.active != all_lanes)
    fail(warp, op, fmt::format("runs a wgmma with {} lanes of its warp", lane_count(warp.active)));
  waiting_warps_ |= lane_bit(warp.index);
  if (missing_warps(warp) != 0) return warp.suspend(&op, LaneGroup::State::at_wgmma);
  waiting_warps_ &= ~warps_of_group(warp);
  Warpgroup group;
  for (u32 i = 0; i < warps_per_warpgroup; ++i) {
    group[i] = &block_.warps[first_warp_of_group(warp) + i];
    if (group[i] == &warp) continue;
    LaneGroup& waiting = group[i]->lane_groups.front();
    if (waiting.op != &op) {
      fail(warp, op,
           fmt::format("runs this wgmma while warp {} runs the one at line {}", group[i]->index,
                       block_.grid.program.place_of(*waiting.op).line));
    }
    waiting.resume_after_op();
  }
  execute(group, op);
  return warp.next_op(&op);
}

u32 Warpgroups::missing_warps(const Warp& warp) const { return lane_count(warps_of_group(warp) & ~waiting_warps_); }

bool Warpgroups::set_extra_registers(const Warp& warp, s32 extra) {
  s32 total = extra;
  for (const Warp& other : block_.warps) {
    // The manual does not say whether a warp's registers return to the block when it exits, so assume that they do.
    if (&other != &warp)
      total += other.live != 0 ? extra_registers_[other.index] : -s32{GpuModel::max_registers_per_thread};
  }
  if (total > 0 && extra > extra_registers_[warp.index]) return false;
  extra_registers_[warp.index] = static_cast<s16>(extra);
  block_.note_progress();
  return true;
}

}  // namespace warpgauge::engine
