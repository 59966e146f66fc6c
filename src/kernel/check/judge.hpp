#pragma once

#include <vector>

#include "kernel/check/observation.hpp"
#include "kernel/infer/trial.hpp"

namespace warpgauge::kernel {

struct Judgement {
  std::vector<Finding> findings;
  std::vector<AppliedTolerance> tolerances;
  double longest_sum = 1;  ///< Among the outputs that are wrong.
};

/// Judges what the launches of one trial left in its buffers.
Judgement judge(const Trial& trial, const Recipe& recipe, const Signature& signature, const Settings& settings,
                const std::vector<Observation>& launches);

}  // namespace warpgauge::kernel
