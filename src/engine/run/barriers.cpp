#include "engine/run/barriers.hpp"

#include <algorithm>

#include "engine/run/cluster.hpp"

namespace warpgauge::engine {
namespace {

// No shared variable lies this low, so these addresses can identify barriers in events.
Address location_of(const Block& block, u32 barrier) { return block.cluster.in_rank(barrier, block.rank); }

[[gnu::noinline]] void write_reduction_result(Warp& warp, const LaneGroup& group, u32 votes, u32 arrivals) {
  using enum BarrierUse::Reduction;
  const auto reduction = group.op->detail<BarrierUse>().reduction;
  const u64 result = reduction == count ? votes : (reduction == all ? votes == arrivals : votes != 0) ? 1 : 0;
  Frame* running = warp.frame;
  warp.enter(group.frame);
  for (const unsigned lane : EachLane(group.lanes)) warp.set(group.op->info->operands.back(), lane, result);
  warp.enter(running);
}

}  // namespace

void Barriers::reset() {
  for (const unsigned number : EachLane(in_use_)) barriers_[number] = {};
  in_use_ = 0;
}

[[gnu::flatten]] const Op* Barriers::synchronize_block(Warp& warp, const Op* op) {
  warp.count_run(*op);
  Barriers& self = warp.block.barriers;
  const auto number = static_cast<u32>(op->offset);
  Barrier& barrier = self.barriers_[number];
  const u32 complete = barrier.complete_warps | lane_bit(warp.index);
  // Most arrivals are of a whole warp, and neither the first nor the last.
  const bool only_waits = has_lane(self.in_use_, number) && barrier.op == op && barrier.expected_warps == 0 &&
                          warp.active == warp.live && (warp.block.live_warps & ~complete) != 0 && !warp.is_traced();
  if (!only_waits || warp.lane_groups.size() == warp.lane_groups.capacity()) [[unlikely]]
    return self.arrive(warp, *op, number, 0, 0);
  barrier.arrived[warp.index] |= warp.active;
  barrier.complete_warps = complete;
  return warp.suspend(op, LaneGroup::State::at_barrier, static_cast<u8>(number));
}

[[gnu::noinline]] const Op* Barriers::arrive(Warp& warp, const Op& op, u32 number, u32 threads, LaneMask votes) {
  Barrier& barrier = barriers_[number];
  const bool waits = op.mode != BarrierUse::only_arrive;
  block_.observers.emit<event::BarrierArrival>(warp, op, number, threads, !has_lane(in_use_, number));
  if (!has_lane(in_use_, number)) {
    in_use_ |= lane_bit(number);
    barrier.expected_warps = threads / warp_size == block_.grid.warps_per_block ? 0 : threads / warp_size;
    barrier.op = threads == 0 ? &op : nullptr;
  }
  barrier.arrived[warp.index] |= warp.active;
  if (op.mode == BarrierUse::reduce) {
    barrier.arrivals += lane_count(warp.active);
    barrier.votes += lane_count(votes & warp.active);
  }
  if (barrier.expected_warps != 0 || !waits) {
    barrier.expected_warps = threads / warp_size;
    block_.observers.emit<event::BarrierRelease>(warp, warp.active, location_of(block_, number));
  }
  if (waits) warp.suspend(&op, LaneGroup::State::at_barrier, static_cast<u8>(number));
  if (!release_if_complete(number, warp)) return waits ? nullptr : &op + 1;
  // Ending the time slice makes the warps continue in their usual order, and makes this warp choose among its lane
  // groups again.
  warp.end_slice();
  return waits ? nullptr : warp.suspend(&op + 1);
}

void Barriers::release_after_exit(const Warp& warp) {
  for (const unsigned number : EachLane(in_use_)) release_if_complete(number, warp);
}

bool Barriers::release_if_complete(u32 number, const Warp& warp) {
  Barrier& barrier = barriers_[number];
  const LaneMask arrived = barrier.arrived[warp.index];
  if (arrived != 0 && (warp.live & ~arrived) == 0) barrier.complete_warps |= lane_bit(warp.index);
  const bool whole_block = barrier.expected_warps == 0;
  if (whole_block ? (block_.live_warps & ~barrier.complete_warps) != 0
                  : lane_count(barrier.complete_warps) < barrier.expected_warps) {
    return false;
  }
  if (whole_block) {
    block_.observers.emit<event::BlockBarrier>(block_, number);
  } else {
    block_.observers.emit<event::BarrierComplete>(location_of(block_, number), false);
  }
  for (const unsigned index : EachLane(barrier.complete_warps)) {
    Warp& waiting = block_.warps[index];
    barrier.arrived[index] = 0;
    waiting.last_store = {};
    // This is what wake() comes to for a converged warp at a barrier with no reduction.
    LaneGroup* group = waiting.lane_groups.data();
    if (whole_block && barrier.arrivals == 0 && waiting.lane_groups.size() == 1 &&
        group->state == LaneGroup::State::at_barrier && group->barrier == number) [[likely]] {
      group->resume_after_op();
    } else {
      wake(waiting, number);
    }
  }
  barrier.complete_warps = barrier.arrivals = barrier.votes = 0;
  // Part of a warp may have come early for the barrier's next use.
  if (whole_block || barrier.arrived == decltype(barrier.arrived){}) in_use_ &= ~lane_bit(number);
  return true;
}

[[gnu::noinline]] void Barriers::wake(Warp& warp, u32 number) {
  const Barrier& barrier = barriers_[number];
  for (LaneGroup& group : warp.lane_groups) {
    if (group.state != LaneGroup::State::at_barrier || group.barrier != number) continue;
    if (group.op->mode == BarrierUse::reduce) write_reduction_result(warp, group, barrier.votes, barrier.arrivals);
    if (barrier.expected_warps != 0)
      block_.observers.emit<event::BarrierAcquire>(warp, group.lanes, location_of(block_, number));
    group.resume_after_op();
  }
}

u32 Barriers::missing_warps(u32 number) const {
  const Barrier& barrier = barriers_[number];
  return barrier.expected_warps == 0 ? lane_count(block_.live_warps & ~barrier.complete_warps)
                                     : barrier.expected_warps - lane_count(barrier.complete_warps);
}

u64 Barriers::fingerprint() const {
  u64 hash = in_use_;
  for (const unsigned number : EachLane(in_use_)) hash = mix(hash, barriers_[number].complete_warps);
  return hash;
}

}  // namespace warpgauge::engine
