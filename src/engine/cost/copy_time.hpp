#pragma once

#include <cstdint>

#include "model/gpu_model.hpp"

namespace warpgauge::engine {

enum class CopyRoute : std::uint8_t { memset, within_device, pinned, from_pageable, to_pageable };

/// The estimated time of one copy or memset.
double copy_time_ns(const GpuModel& gpu, CopyRoute route, std::uint64_t bytes);

}  // namespace warpgauge::engine
