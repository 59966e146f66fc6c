#pragma once

#include <vector>

#include "engine/program/op.hpp"

namespace warpgauge::engine {

class Cluster;

/// barrier.cluster. A phase completes when every thread of the cluster has arrived or exited, and each thread waits for
/// it with a separate instruction.
class ClusterBarrier {
 public:
  explicit ClusterBarrier(Cluster& cluster) : cluster_(cluster) {}

  void reset() { warps_.clear(); }
  void arrive(Warp& warp, bool is_relaxed);
  const Op* wait(Warp& warp, const Op& op);
  void note_exit() {
    if (!warps_.empty()) release_if_complete();
  }

  /// The number of live threads that have not arrived in the current phase.
  [[nodiscard]] u32 missing_threads() const;

 private:
  struct WarpState {
    LaneMask arrived = 0;
    LaneMask released = 0;  ///< Their phase has completed, and they have not yet waited for it.
  };

  void release_if_complete();
  void finish_wait(Warp& warp, LaneMask lanes);

  Cluster& cluster_;
  std::vector<WarpState> warps_;  ///< It is empty until the barrier is first used.
};

}  // namespace warpgauge::engine
