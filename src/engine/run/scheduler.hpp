#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "engine/run/chunk_result.hpp"
#include "engine/run/hang_detector.hpp"
#include "engine/run/parked_blocks.hpp"

namespace warpgauge::engine {

class Worker;

/// Consecutive clusters of a sampled launch.
struct GridPart {
  u64 first = 0;
  u64 count = 1;
  u64 work_limit = 0;  ///< A cluster is stopped once its engine_work() is past this.
};

/// Distributes the blocks of a launch over the workers, so that the result is the same as if the blocks had run one
/// after another.
///
/// The grid is cut into chunks of consecutive clusters, which are single blocks in most launches, and each worker
/// claims the next chunk. Plain loads and stores go straight to memory, since blocks that communicate through them have
/// a race in any case. Everything whose order matters is collected in the chunk's ChunkResult: findings, printf output,
/// counters, the checks' logs, and atomics whose results are unused. These results are committed in chunk order.
///
/// The earliest uncommitted chunk is said to hold the turn. An operation whose result depends on other blocks, such as
/// an atomic that returns a value or a volatile load, first waits until its chunk holds the turn. A block that then
/// spins, waiting for a later block, is parked so that later blocks can start. ParkedBlocks resumes it, and detects
/// deadlocks.
class Scheduler {
 public:
  /// Thrown in a worker whose chunk comes after a fault.
  struct Abandoned {};

  /// Without `part`, the whole grid runs.
  Scheduler(const Grid& grid, unsigned workers, HangDetector& hang_detector, std::optional<GridPart> part);
  ~Scheduler();

  [[nodiscard]] u64 chunk_count() const { return chunk_count_; }
  std::optional<u64> claim();
  /// Returns the first and the past-the-end position of a chunk in the execution order. cluster_at() maps a position to
  /// a cluster.
  [[nodiscard]] std::pair<u64, u64> positions_of(u64 chunk) const;
  [[nodiscard]] u64 cluster_at(u64 position) const;

  [[nodiscard]] bool is_turn_of(u64 chunk) const { return turn_.load(std::memory_order_acquire) == chunk; }
  void wait_for_turn(u64 chunk);
  /// Applies the deferred atomics and commits the checks' logs. The caller must hold the turn.
  void flush(ChunkResult& chunk_result);
  /// Commits a chunk's result, or takes it to commit later. A result that is not taken is left empty, for the worker's
  /// next chunk.
  void finish(Worker& worker, u64 chunk, std::unique_ptr<ChunkResult>& chunk_result);
  std::unique_ptr<ChunkResult> fresh_chunk_result();
  // Call these only after the workers have returned.
  [[nodiscard]] bool has_parked_blocks() const { return !ended_ && !parked_.empty(); }
  void finish_parked_blocks(Worker& worker, const std::function<bool(Spin)>& suspend);

  /// Ends the launch without waiting for the turn, and without allocating memory.
  void end_out_of_memory();
  void throw_if_ended() const;
  void throw_if_over_budget(const ChunkResult& chunk_result) const;
  [[nodiscard]] bool past_deadline() const;
  [[nodiscard]] HangDetector& hang_detector() const { return hang_detector_; }
  [[nodiscard]] bool output_is_full() const { return output_is_full_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t backlog_limit() const { return backlog_limit_; }

  /// The combined result of all chunks. Call this only after the workers have returned.
  ChunkResult& total();

 private:
  void commit(Worker& worker, u64 chunk, ChunkResult& chunk_result);
  void add_to_total(ChunkResult& chunk_result);

  const Grid& grid_;
  HangDetector& hang_detector_;
  const std::optional<GridPart> part_;
  const u64 cluster_count_;
  const u64 chunk_clusters_;
  const u64 chunk_count_;
  const std::size_t backlog_limit_;

  alignas(64) std::atomic<u64> next_chunk_ = 0;
  alignas(64) std::atomic<u64> turn_ = 0;
  alignas(64) std::atomic<bool> ended_ = false;
  std::atomic<bool> output_is_full_ = false;

  alignas(64) std::mutex mutex_;
  std::condition_variable turn_changed_;
  std::map<u64, std::unique_ptr<ChunkResult>> finished_;  ///< Chunks that finished before their turn came.
  std::size_t finished_bytes_ = 0;
  bool is_out_of_memory_ = false;
  std::vector<std::unique_ptr<ChunkResult>> spare_results_;

  // Only the holder of the turn uses these.
  ChunkResult total_;
  ParkedBlocks parked_;
};

}  // namespace warpgauge::engine
