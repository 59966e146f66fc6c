#pragma once

#include <string>
#include <vector>

#include "model/device.hpp"
#include "target/machine.hpp"

namespace warpgauge::target {

struct Gpus {
  std::vector<Device> devices;  ///< In the driver's order; work runs on the first.
  std::string why_none;
};

/// Asks the runner, in a process of its own, so a broken driver cannot take warpgauge with it.
Gpus find_gpus(Machine& machine);

}  // namespace warpgauge::target
