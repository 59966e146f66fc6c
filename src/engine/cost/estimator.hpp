#pragma once

#include <memory>
#include <span>

#include "engine/check.hpp"
#include "engine/launch.hpp"
#include "engine/module.hpp"
#include "engine/program/program.hpp"

namespace warpgauge::engine {

/// Applies the cost model of launch_time.hpp to one launch after another.
///
/// A program may launch one kernel many thousands of times. So the addresses are followed in ever fewer launches of
/// each shape, and a launch with the same counts as the one before it shares that one's estimate.
class Estimator {
 public:
  Estimator();
  ~Estimator();

  /// Returns the check that must observe the launch, or null if its addresses need not be followed.
  Check* begin_launch(const Kernel& kernel, const LaunchConfig& config);
  /// `counts` are those of the whole grid.
  std::shared_ptr<const KernelEstimate> end_launch(const Grid& grid, std::span<const SiteCounts> counts);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpgauge::engine
