#pragma once

#include <vector>

#include "kernel/check/content.hpp"
#include "protocol/plan.hpp"

namespace warpgauge::kernel {

/// The bytes of each buffer of a trial.
using Contents = std::vector<Content>;

/// One checked launch.
struct Observation {
  protocol::Inputs inputs;
  Contents initial;
  Contents actual;
  Contents expected;  ///< Empty without a reference.
  /// The reference's outputs when it rounds up and down. They are computed only to explain a mismatch in a long sum.
  Contents rounded_up, rounded_down;
};

/// Returns an observation with only its inputs filled in, for a launch that has not run yet.
Observation with_inputs(const protocol::Case& shape, const protocol::Inputs& inputs);

}  // namespace warpgauge::kernel
