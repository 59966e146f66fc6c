#pragma once

#include <memory>
#include <vector>

#include "engine/run/chunk_result.hpp"

namespace warpgauge::engine {

class Worker;

/// The clusters of blocks that are waiting for a later block, at a grid barrier, a lock or a flag. Only the worker that
/// holds the turn runs them.
class ParkedBlocks {
 public:
  explicit ParkedBlocks(const Grid& grid);
  ~ParkedBlocks();

  void take_from(ChunkResult& chunk_result);

  [[nodiscard]] bool empty() const { return clusters_.empty(); }
  /// Resumes the parked blocks once enough have accumulated. If the GPU would be full, it runs them until a further
  /// block can start or until there is a fault.
  void resume_if_due(Worker& worker, ChunkResult& chunk_result);
  /// Stops early at a fault. If the blocks seem to wait for work outside the launch, it calls `suspend`, if given.
  void run_until_fewer_than(std::size_t count, Worker& worker, ChunkResult& chunk_result,
                            const std::function<bool(Spin)>& suspend = {});

 private:
  /// Runs each parked block once, and returns whether any finished.
  bool run_pass(Worker& worker, ChunkResult& chunk_result);
  [[nodiscard]] u64 fingerprint() const;

  const Grid& grid_;
  const std::size_t resident_clusters_;
  std::size_t due_at_;
  std::vector<std::unique_ptr<Cluster>> clusters_;
};

}  // namespace warpgauge::engine
