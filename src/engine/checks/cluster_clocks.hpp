#pragma once

// Vector clocks for the warps of one cluster.
//
// A pipelined kernel orders its accesses through dozens of mbarriers, each of which joins only a few warps. A cluster
// has few enough warps to follow that exactly. Each warp counts its own synchronization events in a tick, and has a
// clock that says up to which tick the work of every other agent happens before its next instruction. Agents are the
// warps, followed by the asynchronous agents that AsyncRaceDetector numbers.
//
// Kernels often elect one lane to arrive or to wait for its whole warp. So a clock tells a warp's writes that only some
// of its lanes have published from the rest, and a warp has a second clock for what only some of its lanes know. Where
// that is not enough to be exact, accesses count as ordered.

#include <memory>
#include <vector>

#include "engine/lanes.hpp"

namespace warpgauge::engine {

class Warp;

/// How much of one agent's work is known to have happened.
struct Knowledge {
  u32 reads = 0;   ///< The last tick whose reads are known, and whose writes by `lanes` are.
  u32 writes = 0;  ///< The last tick whose writes by all lanes are known.
  u32 fenced = 0;  ///< The last tick whose writes a fence.proxy.async has followed.
  LaneMask lanes = 0;

  [[nodiscard]] bool covers(u32 tick, LaneMask by, bool is_write) const {
    return tick <= (is_write && (by & ~lanes) != 0 ? writes : reads);
  }
  void join(const Knowledge& other);
};

class AgentClock {
 public:
  [[nodiscard]] Knowledge operator[](u32 agent) const { return agent < known_.size() ? known_[agent] : Knowledge{}; }
  Knowledge& at(u32 agent) {
    if (agent >= known_.size()) known_.resize(agent + 1);
    return known_[agent];
  }
  /// Notes that an asynchronous agent has finished its work up to this tick.
  void complete(u32 agent, u32 tick) { at(agent).join({tick, tick}); }
  void join(const AgentClock& other);
  void clear() { known_.clear(); }
  /// Returns a copy that has only the first agents.
  [[nodiscard]] AgentClock first(u32 count) const;

 private:
  std::vector<Knowledge> known_;
};

/// What the lanes of one warp know.
struct WarpClock {
  AgentClock all_lanes;
  AgentClock some_lanes;  ///< It is valid only if `informed` is not 0, and then includes `all_lanes`.
  LaneMask informed = 0;

  [[nodiscard]] const AgentClock& of(LaneMask lanes) const { return (lanes & informed) != 0 ? some_lanes : all_lanes; }
};

class ClusterClocks {
 public:
  void reset(u32 warp_count);

  [[nodiscard]] u32 tick(u32 warp) const { return warps_[warp].tick; }
  [[nodiscard]] const AgentClock& of(u32 warp, LaneMask lanes) const { return warps_[warp].clock.of(lanes); }
  /// A copy of what a warp knows of the other warps. It stays the same object until the warp learns something.
  const std::shared_ptr<const WarpClock>& snapshot(u32 warp);

  /// Adds what the lanes know, and what they have done, to a barrier's clock.
  void release(const Warp& warp, LaneMask lanes, bool is_relaxed, AgentClock& barrier);
  void acquire(const Warp& warp, LaneMask lanes, const AgentClock& barrier);
  /// The lanes have waited for an asynchronous agent's work up to this tick.
  void complete(const Warp& warp, LaneMask lanes, u32 agent, u32 tick);
  /// The lanes have met at a warp collective.
  void converge(const Warp& warp, LaneMask lanes, bool orders_memory);
  /// Each of these consecutive warps has met the others, with or without ordering their writes.
  void synchronize(u32 first_warp, u32 count);
  void complete_reads(u32 first_warp, u32 count);
  void fence(const Warp& warp);
  void fence_proxy(const Warp& warp);

  /// All that any lane of these consecutive warps knows or has done.
  [[nodiscard]] AgentClock joined(u32 first_warp, u32 count) const;

 private:
  struct WarpState {
    WarpClock clock;
    u32 tick = 1;
    u32 last_fence = 0;
    std::shared_ptr<const WarpClock> snapshot;
  };

  /// Calls `change` on each clock that holds what these lanes know.
  template <class Change>
  void update(WarpState& state, LaneMask lanes, LaneMask live, const Change& change);

  std::vector<WarpState> warps_;
};

}  // namespace warpgauge::engine
