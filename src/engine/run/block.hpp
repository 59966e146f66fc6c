#pragma once

#include <memory>
#include <vector>

#include "engine/findings/findings.hpp"
#include "engine/memory/shared_memory.hpp"
#include "engine/memory/tensor_memory.hpp"
#include "engine/run/barriers.hpp"
#include "engine/run/block_lanes.hpp"
#include "engine/run/grid.hpp"
#include "engine/run/mbarriers.hpp"
#include "engine/run/observer_list.hpp"
#include "engine/run/warp.hpp"
#include "engine/run/warpgroups.hpp"

namespace warpgauge::engine {

class Cluster;
class Lockstep;

/// The state of one running thread block. A worker reuses one Block object for many blocks, all of the same rank.
class Block {
 public:
  /// What happened while each warp ran once.
  struct Round {
    bool any_ran = false;
    bool any_asleep = false;
    bool progressed = false;
    bool yields = false;
  };

  Block(Cluster& owner, u32 rank_in_cluster);
  ~Block();
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  void start(u64 block_number);
  /// Prepares the block to run on a worker, at its start or after it was parked.
  void resume(Worker& current_worker);
  /// Runs each warp once, and adds what happened to `round`.
  void run_round(Round& round);
  /// Whether a shared address is in this block's own shared memory.
  [[nodiscard]] bool owns(Address address) const {
    return grid.shared_layout.rank_of(static_cast<u32>(address)) == rank;
  }
  /// Returns the block's warps with no lanes selected. Their frames may be anywhere, so that stride is 0.
  [[nodiscard]] RunningWarps warps_for_handlers();

  void note_exit(const Warp& warp);
  /// Records that something has changed which a spinning thread may be waiting for.
  void note_progress() { progressed_ = true; }
  /// Parks the cluster after this round even though it is making progress, so that other blocks can run.
  void yield_to_other_blocks() { yields_ = true; }

  /// Returns a hash of all the state that decides what the block does next, apart from global memory.
  [[nodiscard]] u64 fingerprint() const;

  Cluster& cluster;
  const Grid& grid;
  const Function& kernel;
  const u32 rank;
  const u32 serial;  ///< No other Block object of the launch has this number, even after this one is destroyed.
  Worker* worker = nullptr;
  u64 number = 0;
  u32 live_warps = 0;  ///< One bit per warp.
  /// The value of %clock. It advances only when it is read, because the engine never estimates time.
  u64 clock = 0;
  bool reports_every_access = false;  ///< An observer wants events for all of its loads and stores, without tracing.

  std::vector<RegisterRow> constants;
  std::vector<RegisterRow> invariants;  ///< OperandBank::invariants of each warp.
  SharedMemory shared;
  FramePool& frames;  ///< The cluster's.
  std::vector<Warp> warps;
  Barriers barriers{*this};
  Mbarriers mbarriers{*this};
  Warpgroups warpgroups{*this};
  TensorMemory tensor_memory;
  ObserverList observers;

 private:
  void compute(const std::vector<BlockOp>& ops);
  void finish();

  std::vector<u32> warp_order_;
  RunningWarps hoisting_warps_;
  std::unique_ptr<Lockstep> lockstep_;  ///< Null if the launch does not run in lockstep.
  bool progressed_ = false;
  bool yields_ = false;
};

}  // namespace warpgauge::engine
