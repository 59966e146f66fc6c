#include "engine/checks/cluster_clocks.hpp"

#include <algorithm>

#include "engine/run/warp.hpp"

namespace warpgauge::engine {
namespace {

bool is_whole_warp(LaneMask lanes, LaneMask live) { return (live & ~lanes) == 0; }

void inform(WarpClock& clock, LaneMask lanes, LaneMask live) {
  clock.informed |= lanes;
  if (!is_whole_warp(clock.informed, live)) return;
  std::swap(clock.all_lanes, clock.some_lanes);
  clock.informed = 0;
}

}  // namespace

void Knowledge::join(const Knowledge& other) {
  writes = std::max(writes, other.writes);
  lanes = (reads > writes ? lanes : 0) | (other.reads > writes ? other.lanes : 0);
  reads = std::max(reads, other.reads);
  fenced = std::max(fenced, other.fenced);
}

void AgentClock::join(const AgentClock& other) {
  if (known_.size() < other.known_.size()) known_.resize(other.known_.size());
  for (std::size_t agent = 0; agent < other.known_.size(); ++agent) known_[agent].join(other.known_[agent]);
}

AgentClock AgentClock::first(u32 count) const {
  AgentClock part;
  part.known_.assign(known_.begin(), known_.begin() + std::min<std::ptrdiff_t>(count, std::ssize(known_)));
  return part;
}

void ClusterClocks::reset(u32 warp_count) { warps_.assign(warp_count, {}); }

const std::shared_ptr<const WarpClock>& ClusterClocks::snapshot(u32 warp) {
  WarpState& state = warps_[warp];
  if (!state.snapshot) {
    const auto count = static_cast<u32>(warps_.size());
    const WarpClock& clock = state.clock;
    state.snapshot = std::make_shared<const WarpClock>(WarpClock{
        clock.all_lanes.first(count), clock.some_lanes.first(clock.informed != 0 ? count : 0), clock.informed});
  }
  return state.snapshot;
}

template <class Change>
void ClusterClocks::update(WarpState& state, LaneMask lanes, LaneMask live, const Change& change) {
  WarpClock& clock = state.clock;
  if (is_whole_warp(lanes, live)) {
    change(clock.all_lanes);
    if (clock.informed != 0) change(clock.some_lanes);
    return;
  }
  if (clock.informed == 0) clock.some_lanes = clock.all_lanes;
  change(clock.some_lanes);
  inform(clock, lanes, live);
}

void ClusterClocks::release(const Warp& warp, LaneMask lanes, bool is_relaxed, AgentClock& barrier) {
  WarpState& state = warps_[warp.index_in_cluster];
  const u32 tick = state.tick++;
  barrier.join(state.clock.of(lanes));
  barrier.at(warp.index_in_cluster)
      .join(is_relaxed                        ? Knowledge{tick, state.last_fence}
            : is_whole_warp(lanes, warp.live) ? Knowledge{tick, tick}
                                              : Knowledge{.reads = tick, .lanes = lanes});
}

void ClusterClocks::acquire(const Warp& warp, LaneMask lanes, const AgentClock& barrier) {
  WarpState& state = warps_[warp.index_in_cluster];
  update(state, lanes, warp.live, [&](AgentClock& clock) { clock.join(barrier); });
  state.snapshot.reset();
}

void ClusterClocks::complete(const Warp& warp, LaneMask lanes, u32 agent, u32 tick) {
  update(warps_[warp.index_in_cluster], lanes, warp.live, [&](AgentClock& clock) { clock.complete(agent, tick); });
}

void ClusterClocks::converge(const Warp& warp, LaneMask lanes, bool orders_memory) {
  WarpState& state = warps_[warp.index_in_cluster];
  if ((lanes & state.clock.informed) != 0) {
    inform(state.clock, lanes, warp.live);
    state.snapshot.reset();
  }
  if (orders_memory) complete(warp, all_lanes, warp.index_in_cluster, state.tick++);
}

AgentClock ClusterClocks::joined(u32 first_warp, u32 count) const {
  AgentClock all;
  for (u32 warp = first_warp; warp < first_warp + count; ++warp) {
    all.join(of(warp, all_lanes));
    all.complete(warp, tick(warp));
  }
  return all;
}

void ClusterClocks::synchronize(u32 first_warp, u32 count) {
  const AgentClock all = joined(first_warp, count);
  for (u32 warp = first_warp; warp < first_warp + count; ++warp) {
    WarpState& state = warps_[warp];
    state.clock.all_lanes = all;
    state.clock.informed = 0;
    state.snapshot.reset();
    ++state.tick;
  }
}

void ClusterClocks::complete_reads(u32 first_warp, u32 count) {
  for (u32 warp = first_warp; warp < first_warp + count; ++warp) {
    update(warps_[warp], all_lanes, all_lanes, [&](AgentClock& clock) {
      for (u32 other = first_warp; other < first_warp + count; ++other) {
        Knowledge& known = clock.at(other);
        if (other != warp) known.join({.reads = tick(other)});
      }
    });
    warps_[warp].snapshot.reset();
  }
  for (u32 warp = first_warp; warp < first_warp + count; ++warp) ++warps_[warp].tick;
}

void ClusterClocks::fence(const Warp& warp) {
  WarpState& state = warps_[warp.index_in_cluster];
  state.last_fence = state.tick++;
}

// The fence may be anywhere between a write and the asynchronous access, so it covers all the writes that it follows.
void ClusterClocks::fence_proxy(const Warp& warp) {
  WarpState& state = warps_[warp.index_in_cluster];
  const u32 tick = state.tick++;
  update(state, all_lanes, all_lanes, [&](AgentClock& clock) {
    for (u32 other = 0; other < warps_.size(); ++other) {
      Knowledge& known = clock.at(other);
      known.fenced =
          other == warp.index_in_cluster ? tick : std::max(known.fenced, known.lanes != 0 ? known.reads : known.writes);
    }
  });
}

}  // namespace warpgauge::engine
