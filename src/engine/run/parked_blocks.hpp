#pragma once

#include <memory>
#include <vector>

#include "engine/run/outcome.hpp"

namespace warpgauge::engine {

class Worker;

/// Blocks that wait for a later one: at a grid barrier, a lock or a flag. Only the holder of the turn runs them.
class ParkedBlocks {
 public:
  explicit ParkedBlocks(const Grid& grid);
  ~ParkedBlocks();

  void take_from(Outcome& outcome);

  /// Gives them turns when enough have gathered. When no further block can start, because there is none or the GPU
  /// would be full, runs them until one can or a fault is left in `outcome`.
  void resume_if_due(Worker& worker, Outcome& outcome, bool all_started);

 private:
  /// Runs each once, and gives whether any finished.
  bool run_pass(Worker& worker, Outcome& outcome);
  void run_until_fewer_than(std::size_t count, Worker& worker, Outcome& outcome);
  [[nodiscard]] u64 fingerprint() const;

  const Grid& grid_;
  const std::size_t resident_blocks_;
  std::size_t due_at_;
  std::vector<std::unique_ptr<Block>> blocks_;
};

}  // namespace warpgauge::engine
