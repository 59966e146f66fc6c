#pragma once

#include "target/provider.hpp"

namespace warpgauge::target {

Provider slurm_provider();

}  // namespace warpgauge::target
