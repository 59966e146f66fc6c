#pragma once

#include "engine/check.hpp"
#include "engine/cost/estimator.hpp"
#include "engine/launch.hpp"
#include "engine/memory/allocation_table.hpp"
#include "engine/module.hpp"
#include "engine/options.hpp"
#include "engine/run/hang_detector.hpp"
#include "engine/run/scheduler.hpp"
#include "engine/run/thread_pool.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {

/// Validates a launch, runs it and builds its result. It keeps its threads and its checks from one launch to the next.
class Launcher {
 public:
  Launcher(const Options& options, AllocationTable& memory);

  void add_check(std::unique_ptr<Check> check);
  /// `lock` holds AllocationTable::launch_mutex. It is released while the launch is suspended.
  LaunchResult launch(const Kernel& kernel, const LaunchConfig& config, bool line_counters,
                      std::unique_lock<std::mutex>& lock);
  [[nodiscard]] bool is_suspended() const { return is_suspended_; }

 private:
  ChunkResult run_blocks(Grid& grid, const std::optional<GridPart>& part, std::unique_lock<std::mutex>& lock);

  Estimator estimator_;
  const Options& options_;
  AllocationTable& memory_;
  const unsigned workers_;
  ThreadPool pool_;
  PatternCaches patterns_{workers_};
  std::vector<std::unique_ptr<Check>> checks_;
  HangDetector hang_detector_;
  bool is_suspended_ = false;
  /// The workspace of grid.sync() in global memory. It holds its own size and a count of arrivals.
  alignas(256) std::array<u32, 2> grid_workspace_{};
};

}  // namespace warpgauge::engine
