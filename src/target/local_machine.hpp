#pragma once

#include <memory>

#include "target/machine.hpp"

namespace warpgauge::target {

/// The machine that warpgauge runs on.
std::unique_ptr<Machine> acquire_local_machine();

}  // namespace warpgauge::target
