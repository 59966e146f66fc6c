#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/run/block.hpp"
#include "engine/run/cluster_barrier.hpp"

namespace warpgauge::engine {

/// The blocks of one thread block cluster. They can reach each other's shared memory, so one worker runs them together.
/// In a launch without clusters, each block is a cluster of its own. A worker reuses one Cluster object for many.
class Cluster {
 public:
  enum class Result : u8 { finished, parked };

  explicit Cluster(const Grid& launch);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  void start(u64 cluster_number);
  /// Runs the warps of all blocks round-robin until all have exited. If every runnable warp is only waiting for
  /// another cluster, this one is parked instead.
  Result run(Worker& worker);
  /// Ends the blocks that a fault has interrupted.
  void abandon();

  /// Adds one observer that receives the events of all the blocks.
  template <class Observer, class... Arguments>
  Observer& add_observer(Arguments&&... arguments) {
    Observer& observer = blocks.front()->observers.add<Observer>(std::forward<Arguments>(arguments)...);
    for (std::size_t rank = 1; rank < blocks.size(); ++rank) blocks[rank]->observers.add_borrowed(observer);
    return observer;
  }

  /// The block in whose shared memory an address is, or null if the cluster has no such block.
  [[nodiscard]] Block* owner_of(Address address) const {
    const u32 rank = grid.shared_layout.rank_of(static_cast<u32>(address));
    return rank < blocks.size() ? blocks[rank].get() : nullptr;
  }
  /// The generic address of the same shared byte in the block of another rank.
  [[nodiscard]] Address in_rank(Address address, u32 rank) const {
    return window_base(Window::shared) + grid.shared_layout.in_rank(static_cast<u32>(address), rank);
  }
  [[nodiscard]] u32 warp_count() const { return grid.blocks_per_cluster * grid.warps_per_block; }

  /// Returns a hash of all the state that decides what the cluster does next, apart from global memory.
  [[nodiscard]] u64 fingerprint() const;

  const Grid& grid;
  FramePool frames;
  std::vector<std::unique_ptr<Block>> blocks;  ///< Indexed by rank.
  ClusterBarrier barrier{*this};
  u64 async_copies_started = 0;

 private:
  bool time_out_waits();
  void handle_deadlock();

  u32 first_to_run_ = 0;
  u32 running_ = 0;  ///< One bit for each block that has not ended.
};

}  // namespace warpgauge::engine
