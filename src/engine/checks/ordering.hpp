#pragma once

// Happens-before among a launch's threads, as barriers, fences and strong accesses make it.

#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/checks/race_log.hpp"

namespace warpgauge::engine {

/// Counts the synchronizing events of a replay.
using Time = u64;

/// The releases that a thread has acquired, directly or through others: for each of a few locations, all up to a time.
/// Past that many locations the oldest is merged into `everything_until`, which can hide a race but never invents one.
class Knowledge {
 public:
  void add(Address location, Time time);
  void join(const Knowledge& other);
  [[nodiscard]] bool knows(Address location, Time time) const;
  [[nodiscard]] Time latest() const { return latest_; }

 private:
  struct Entry {
    Address location;
    Time time;
  };

  std::array<Entry, 8> entries_{};
  u32 count_ = 0;
  Time everything_until_ = 0;
  Time latest_ = 0;
};

/// Who made an access, and when.
struct Accessor {
  Time time = 0;
  u64 block = 0;
  u8 warp = 0;
};

class Ordering {
 public:
  /// For `lane` arguments: asks what holds whichever lane it is.
  static constexpr unsigned any_lane = warp_size;

  Ordering();
  ~Ordering();

  void reset();
  /// Drops the releases that are kept for the sake of earlier accesses, once those are forgotten.
  void forget_releases();
  [[nodiscard]] u64 bytes() const;

  void enter_block(u64 block);
  /// Any event but an access, a signal or enter_block.
  void apply(const RaceEvent& event);
  /// The order that a strong access makes.
  void signal(const RaceLog& log, const RaceEvent& event);

  [[nodiscard]] Accessor accessor(u8 warp) const { return {now_, block_number_, warp}; }

  /// Whether an earlier access by another thread happens before what this lane of the current block does now.
  [[nodiscard]] bool precedes(const Accessor& earlier, unsigned earlier_lane, bool was_read, u8 warp,
                              unsigned lane) const;
  /// Whether the warp has waited on memory since the last barrier, as locks and flags do.
  [[nodiscard]] bool has_polled(u8 warp) const;

 private:
  struct View;
  struct WarpOrder;
  struct BlockOrder;
  struct Release {
    Time time;
    Address location;
    Time block_fence;   ///< What was done before it is published to the block,
    Time device_fence;  ///< and to all.
    Time barrier;
    Time warp_sync;
    LaneMask lanes;
    u8 warp;
  };

  WarpOrder& warp_order(u8 warp);
  void block_barrier();
  void synchronize_lanes(u8 warp, LaneMask lanes);
  static void share_views(WarpOrder& order, LaneMask lanes);
  void release(u8 warp, LaneMask lanes, Address location, bool fenced);
  void acquire(u8 warp, LaneMask lanes, Address location);
  [[nodiscard]] Address location_of(Address address) const;
  [[nodiscard]] bool was_published(const Accessor& earlier, unsigned earlier_lane, const Knowledge& known) const;

  Time now_ = 1;
  u64 block_number_ = 0;
  std::unique_ptr<BlockOrder> block_;
  std::unordered_map<u64, std::unique_ptr<BlockOrder>> parked_blocks_;
  std::unique_ptr<BlockOrder> spare_block_;
  std::unordered_map<u64, std::vector<Release>> releases_;  ///< By block, in the order of time.
  std::unordered_map<Address, Knowledge> locations_;
  u64 release_count_ = 0;
};

}  // namespace warpgauge::engine
