#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "engine/memory/access_pattern.hpp"
#include "engine/run/chunk_result.hpp"

namespace warpgauge::engine {

class Scheduler;

/// The workers' caches of access patterns, which are kept from one launch to the next. Allocating such a large aligned
/// array for each launch would fragment the heap.
class PatternCaches {
 public:
  explicit PatternCaches(unsigned workers) : caches_(workers + 1) {}

  void begin_launch() { taken_ = 0; }
  /// Returns an empty cache for a program with this many sites. Each worker of a launch may take one.
  std::vector<AccessPattern>* take(std::size_t sites);

 private:
  std::vector<std::vector<AccessPattern>> caches_;
  std::atomic<std::size_t> taken_ = 0;
};

/// One host thread's part in a launch. It runs chunks of blocks in parallel with other workers. See scheduler.hpp for
/// chunks and for the turn.
class Worker {
 public:
  Worker(const Grid& grid, Scheduler& scheduler, PatternCaches& caches);
  ~Worker();

  /// Runs chunks until none is left.
  void work();
  /// Runs the blocks that are still parked when all workers have returned. `suspend` lets other work run meanwhile.
  void finish_parked_blocks(const std::function<bool(Spin)>& suspend);
  /// Continues a parked cluster, and returns whether it finished. The caller must hold the turn.
  bool resume(Cluster& cluster, ChunkResult& chunk_result);
  /// Removes the next cluster from the running chunk, and returns its number. The caller must do its work.
  std::optional<u64> take_next_cluster();

  [[nodiscard]] ChunkResult& chunk_result() const { return *chunk_result_; }
  [[nodiscard]] AccessPattern* patterns() { return patterns_->data(); }

  void wait_for_turn();
  [[nodiscard]] bool has_turn() const { return has_turn_; }

  /// An atomic whose result is unused does not need the turn, because it can be applied when the chunk is committed.
  /// This returns the batch for the caller to fill.
  AtomicBatch& defer_atomic(const Region& region, Address low, Address high);
  [[nodiscard]] bool has_deferred_atomics() const { return !deferred_ranges_.empty(); }
  [[nodiscard]] bool has_deferred_atomics_in(const Region& region) const {
    // NOLINTNEXTLINE(readability-use-anyofallof): std::any_of() is unrolled, which bloats every handler.
    for (const DeferredRange& range : deferred_ranges_) {
      if (range.region == &region) return true;
    }
    return false;
  }
  /// Call this before accessing these bytes. If a deferred atomic may touch them, it waits for the turn and applies the
  /// deferred atomics.
  void apply_overlapping_atomics(Address low, Address high);
  /// Commits early, waiting for the turn if necessary, when the deferred atomics and the checks' logs grow too large.
  void limit_backlog();

  /// Throws if the deadline has passed, or an earlier block has ended the launch.
  void check_stop(const Warp& warp, const Op& op);
  [[nodiscard]] bool output_is_full() const;

  u64 memory_changes = 0;           ///< Counts atomics and strong stores that changed a value.
  bool polled_host_memory = false;  ///< The host may change that memory, so a deadlock cannot be proved.

 private:
  struct DeferredRange {
    const Region* region;
    Address low;
    Address high;
  };

  void run_chunk();
  /// Returns false if the cluster was parked before it finished.
  bool run_to_end(Cluster& cluster);

  const Grid& grid_;
  Scheduler& scheduler_;
  PatternCaches& caches_;
  std::vector<AccessPattern>* patterns_ = nullptr;  ///< Borrowed from the Launcher's PatternCaches.
  std::unique_ptr<Cluster> cluster_;
  std::pair<u64, u64> unstarted_;  ///< The positions of the running chunk's remaining clusters.
  ChunkResult* chunk_result_ = nullptr;
  u64 chunk_ = 0;
  bool has_turn_ = false;
  std::vector<DeferredRange> deferred_ranges_;
};

}  // namespace warpgauge::engine
