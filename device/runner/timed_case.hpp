#pragma once

#include <optional>

#include "runner/workload.hpp"

namespace warpgauge::device {

struct TimedCase {
  protocol::Record timing;
  std::optional<Snapshot> checked;  ///< One of the timed launches, picked at random.
};

TimedCase time_case(const Workload& workload);

}  // namespace warpgauge::device
