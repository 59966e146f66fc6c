#pragma once

// The shadow memory of AsyncRaceDetector.
//
// Each cell of shared and tensor memory refers to a set of accesses: its last write, and every later access that no
// other one in the set is ordered after. Asynchronous operations cover whole tiles, so thousands of cells have the same
// set. Sets are therefore immutable and shared, and an access is compared with each distinct set only once.

#include <span>
#include <vector>

#include "engine/run/events.hpp"

namespace warpgauge::engine {

/// An access by a warp, or by an asynchronous agent that the warp has started.
struct AgentAccess {
  /// The tick of a cp.async that is in flight, which no clock covers.
  static constexpr u32 in_flight = ~u32{0};

  const Op* op = nullptr;
  u32 agent = 0;  ///< Its index in a clock.
  u32 tick = 0;
  u32 issue_tick = 0;  ///< The warp's own tick when it started the agent.
  LaneMask lanes = 0;
  u16 warp = 0;  ///< Its index in the cluster.
  Agent by = Agent::thread;
  AccessKind kind = AccessKind::load;

  [[nodiscard]] bool writes() const { return kind != AccessKind::load; }
  [[nodiscard]] bool is_async() const { return by > Agent::async_copy; }
};

class AgentHistory {
 public:
  void reset(std::size_t cell_count);

  /// Starts to record an access.
  void begin(const AgentAccess& access);
  /// Records it in consecutive cells. For each set that it has not met before, this calls `compare` with each access of
  /// the set, the cell's position among these cells, and whether that access is the set's newest. `compare` returns
  /// whether the new access takes the other's place.
  template <class Compare>
  void record(std::size_t first_cell, std::size_t count, const Compare& compare) {
    u32* const cells = &cells_[first_cell];
    for (std::size_t i = 0; i < count; ++i) {
      if (sets_[cells[i]].met_by != serial_) [[unlikely]]
        derive(cells[i], [&](const AgentAccess& earlier, bool is_newest) { return compare(earlier, i, is_newest); });
      cells[i] = sets_[cells[i]].successor;
    }
  }

 private:
  struct Set {
    u32 first = 0;  ///< An index into `accesses_`.
    u32 count = 0;
    u32 met_by = 0;     ///< The serial number of the last access that was compared with it.
    u32 successor = 0;  ///< The set that it became with that access.
  };

  template <class Compare>
  [[gnu::noinline, gnu::flatten]] void derive(u32 index, const Compare& compare) {
    const Set set = sets_[index];
    sets_[index].met_by = serial_;
    sets_[index].successor = index;
    if (set.count != 0 && repeats(accesses_[set.first + set.count - 1])) return;
    const auto first = static_cast<u32>(accesses_.size());
    for (u32 i = 0; i < set.count; ++i) {
      const AgentAccess earlier = accesses_[set.first + i];
      if (!compare(earlier, i + 1 == set.count)) accesses_.push_back(earlier);
    }
    sets_[index].successor = add_set(first);
  }
  /// Whether the current access adds nothing to this one.
  [[nodiscard]] bool repeats(const AgentAccess& newest) const;
  /// Makes a set of the accesses from `first` on, and the current one.
  u32 add_set(u32 first);
  void drop_unused_sets();

  std::vector<u32> cells_;  ///< Each is an index into `sets_`, of which the first is empty.
  std::vector<Set> sets_;
  std::vector<AgentAccess> accesses_;
  std::size_t access_limit_ = 0;
  AgentAccess current_;
  u32 serial_ = 0;
  u32 only_current_ = 0;  ///< The set that holds nothing but the current access, once there is one.
};

}  // namespace warpgauge::engine
