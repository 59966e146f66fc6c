#pragma once

#include "ops/operation.hpp"

namespace warpgauge::ops {

/// Ends the machines that dead commands left, and warns of each. A front end calls it before an operation.
void sweep_before(const Operation& operation, const Context& context);

}  // namespace warpgauge::ops
