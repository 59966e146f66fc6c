#include "engine/run/cluster_barrier.hpp"

#include <algorithm>

#include "engine/run/cluster.hpp"

namespace warpgauge::engine {
namespace {

// It comes after the addresses that identify the barriers of the first block.
constexpr Address cluster_barrier_object = window_base(Window::shared) + Barriers::count;

}  // namespace

void ClusterBarrier::arrive(Warp& warp, bool is_relaxed) {
  warps_.resize(cluster_.warp_count());
  warp.block.observers.emit<event::BarrierRelease>(warp, warp.active, cluster_barrier_object,
                                                   is_relaxed ? ReleaseKind::relaxed : ReleaseKind::plain);
  WarpState& state = warps_[warp.index_in_cluster];
  state.arrived |= warp.active;
  state.released &= ~warp.active;
  release_if_complete();
}

const Op* ClusterBarrier::wait(Warp& warp, const Op& op) {
  warps_.resize(cluster_.warp_count());
  if ((warp.active & ~warps_[warp.index_in_cluster].released) != 0)
    return warp.suspend(&op, LaneGroup::State::at_cluster_barrier);
  finish_wait(warp, warp.active);
  return &op + 1;
}

void ClusterBarrier::finish_wait(Warp& warp, LaneMask lanes) {
  warps_[warp.index_in_cluster].released &= ~lanes;
  warp.last_store = {};
  warp.block.observers.emit<event::BarrierAcquire>(warp, lanes, cluster_barrier_object);
}

u32 ClusterBarrier::missing_threads() const {
  u32 missing = 0;
  for (const auto& block : cluster_.blocks) {
    for (const Warp& warp : block->warps) missing += lane_count(warp.live & ~warps_[warp.index_in_cluster].arrived);
  }
  return missing;
}

void ClusterBarrier::release_if_complete() {
  const bool has_arrivals = std::ranges::any_of(warps_, [](const WarpState& state) { return state.arrived != 0; });
  if (!has_arrivals || missing_threads() != 0) return;
  cluster_.blocks.front()->observers.emit<event::BarrierComplete>(cluster_barrier_object, false);
  for (const auto& block : cluster_.blocks) {
    for (Warp& warp : block->warps) {
      WarpState& state = warps_[warp.index_in_cluster];
      state = {.released = state.arrived};
      for (LaneGroup& group : warp.lane_groups) {
        if (group.state != LaneGroup::State::at_cluster_barrier || (group.lanes & ~state.released) != 0) continue;
        finish_wait(warp, group.lanes);
        group.resume_after_op();
      }
    }
  }
}

}  // namespace warpgauge::engine
