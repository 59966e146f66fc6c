#pragma once

// Compares two estimates of the cost model.

#include "model/test_result.hpp"

namespace warpgauge::kernel {

/// How far the ratio of two estimates may be from the ratio of the real times. docs/reference/figures.md has the
/// measurement that it comes from.
inline constexpr double cost_model_error = 0.2;

struct EstimatePair {
  const Estimate& before;
  const Estimate& after;
};

/// Returns the estimates of the largest launch that both results have one for, on the same GPU.
std::optional<EstimatePair> comparable_estimates(const TestResult& before, const TestResult& after);

struct EstimatedSlowdown {
  double growth = 0;  ///< The added time, divided by the earlier time of the launches. Copies are left out of that.
  /// Whether the added time is more than the model's error. What is the same in both estimates, such as an unchanged
  /// kernel or the fixed cost of a launch, adds nothing to that error.
  bool is_beyond_error = false;
  Resource resource = Resource::launch;  ///< The one whose time grew most.
  Place place;                           ///< The line that adds most to that resource, if there is one.
};

EstimatedSlowdown estimated_slowdown(const EstimatePair& estimates);

}  // namespace warpgauge::kernel
