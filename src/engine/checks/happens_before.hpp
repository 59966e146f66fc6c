#pragma once

// The happens-before relation among the threads of a launch.
//
// A vector clock for each thread would be far too large for a grid of millions of threads, so this uses the GPU's
// hierarchy instead. One logical clock counts synchronization events. Each block records the time of its last barrier,
// and each warp the time of its last __syncwarp(), so most questions are a comparison of two times.
//
// A kernel with mbarriers, named barriers or clusters also has vector clocks for the warps of each cluster. The log
// carries copies of them: see cluster_clocks.hpp.
//
// Ordering through memory is tracked only once a kernel uses a fence. A strong write after a fence is then recorded as
// a release at its address, and a strong read of that address acquires it. An access happens before a later one if a
// release published it, and the later thread has acquired that release.
//
// The acquiring thread also needs a fence, between its read of the flag and its use of the data. Much working code
// omits it, so such accesses still count as ordered, and the Ordering says that the fence is missing.

#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/checks/race_log.hpp"

namespace warpgauge::engine {

/// A logical clock that counts the synchronization events of a replay.
using LogicalTime = u64;

/// The releases that a thread has acquired, directly or through other threads. For each of a few addresses, it holds
/// the time up to which all releases there are known. When there are too many addresses, the oldest is merged into
/// `everything_until_`, which can hide a race but never invents one.
class AcquiredReleases {
 public:
  void add(Address location, LogicalTime time);
  void join(const AcquiredReleases& other);
  [[nodiscard]] bool knows(Address location, LogicalTime time) const;
  /// Whether a release at this time may be among those that were merged.
  [[nodiscard]] bool may_know(LogicalTime time) const { return time <= everything_until_; }
  [[nodiscard]] LogicalTime latest() const { return latest_; }

 private:
  struct Entry {
    Address location;
    LogicalTime time;
  };

  std::array<Entry, 8> entries_{};
  u32 count_ = 0;
  LogicalTime everything_until_ = 0;
  LogicalTime latest_ = 0;
};

/// Who made an access, and when.
struct AccessEpoch {
  LogicalTime time = 0;
  u64 block = 0;
  u8 warp = 0;
  u32 tick = 0;  ///< That of the warp's vector clock.
};

/// Whether one access happens before another, and why.
enum class Ordering : u8 {
  none,
  by_barrier,     ///< Also by program order, or by the synchronization of a warp.
  by_release,     ///< Through a barrier for part of a block or for a cluster, or a flag or a lock with its fences.
  assumed,        ///< The history is too short to tell.
  unfenced_wait,  ///< Through a flag, but the later thread has no acquire fence.
  unfenced_lock,  ///< Through a lock, but the later thread has no acquire fence.
  unfenced_other_lock,  ///< Through a lock that the threads could take in either order, and the earlier has no such
                        ///< fence.
};

class HappensBefore {
 public:
  /// Pass this as a lane to ask whether the answer holds for every lane.
  static constexpr unsigned any_lane = warp_size;

  HappensBefore();
  ~HappensBefore();

  void reset(u32 blocks_per_cluster, u32 warps_per_block);
  /// Drops the recorded releases. Call it when the accesses that they publish have been dropped.
  void forget_releases();
  [[nodiscard]] u64 bytes() const;

  void enter_block(u64 block);
  /// Applies any event other than an access, enter_block or clock.
  void apply(const RaceEvent& event);
  void set_clock(const RaceLog& log, const RaceEvent& event);
  /// Applies the release or the acquire that a volatile or atomic access implies.
  void apply_strong_access(const RaceLog& log, const RaceEvent& event);

  [[nodiscard]] AccessEpoch current_epoch(u8 warp) const;

  /// How an earlier access by another thread is ordered with what this lane of the current block does now.
  [[nodiscard]] Ordering ordering_of(const AccessEpoch& earlier, unsigned earlier_lane, bool was_read, u8 warp,
                                     unsigned lane) const;
  /// Whether the warp has waited on memory since the last barrier, as locks and flags do.
  [[nodiscard]] bool has_polled(u8 warp) const;

 private:
  struct ThreadView;
  struct WarpOrder;
  struct BlockOrder;
  /// The lock that a thread holds, and its first fence of each scope since it took the lock.
  struct HeldLock {
    Address location = 0;
    LogicalTime taken = 0;
    LogicalTime block_fence = 0;
    LogicalTime device_fence = 0;
  };
  struct Location {
    AcquiredReleases known;
    u64 block = 0;  ///< The block that released here last.
    bool has_several_blocks = false;
  };
  struct Release {
    LogicalTime time;
    Address location;
    LogicalTime block_fence;   ///< Accesses before this time are published to the block.
    LogicalTime device_fence;  ///< Accesses before this time are published to the whole device.
    LogicalTime barrier;
    LogicalTime warp_sync;
    LaneMask lanes;
    u8 warp;
    u64 block;
    std::shared_ptr<const WarpClock> clock;
    HeldLock unlocked;  ///< Set if the release gives a lock back.
  };
  struct Publication {
    const Release* release = nullptr;
    bool is_assumed = false;

    explicit operator bool() const { return release != nullptr; }
  };

  [[nodiscard]] u64 first_block_of_cluster(u64 block) const;
  WarpOrder& warp_order(u8 warp);
  void block_barrier();
  void synchronize_lanes(u8 warp, LaneMask lanes);
  static void share_views(WarpOrder& order, LaneMask lanes);
  [[nodiscard]] ThreadView view_of(u8 warp, LaneMask lanes) const;
  void pass_through_barrier(const RaceEvent& event);
  void release(u8 warp, LaneMask lanes, Address location);
  void acquire(u8 warp, LaneMask lanes, Address location, bool fenced);
  void fence(u8 warp, LaneMask lanes, bool covers_device);
  void note_lock(u8 warp, LaneMask lanes, Address location, bool is_taken);
  [[nodiscard]] Address location_of(Address address) const;
  /// Whether a clock of a warp in the earlier access's cluster covers it.
  [[nodiscard]] bool is_covered(const AgentClock& clock, const AccessEpoch& earlier, unsigned earlier_lane,
                                bool was_read) const;
  [[nodiscard]] Ordering ordering_through_memory(const AccessEpoch& earlier, unsigned earlier_lane, u8 warp,
                                                 unsigned lane) const;
  [[nodiscard]] Publication find_publication(const AccessEpoch& earlier, unsigned earlier_lane,
                                             const AcquiredReleases& known) const;

  LogicalTime now_ = 1;
  u32 blocks_per_cluster_ = 1;
  u32 warps_per_block_ = 0;
  u64 block_number_ = 0;
  u64 first_of_cluster_ = 0;  ///< The number of the first block of the current cluster.
  std::unique_ptr<BlockOrder> block_;
  std::unordered_map<u64, std::unique_ptr<BlockOrder>> parked_blocks_;
  std::unique_ptr<BlockOrder> spare_block_;
  std::unordered_map<u64, std::vector<Release>>
      releases_;  ///< Keyed by the first block of a cluster, in the order of time.
  std::unordered_map<Address, Location> locations_;
  std::unordered_map<Address, std::unique_ptr<ThreadView>> barrier_views_;
  u64 release_count_ = 0;
};

}  // namespace warpgauge::engine
