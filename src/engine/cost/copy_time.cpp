#include "engine/cost/copy_time.hpp"

#include <algorithm>
#include <cmath>

#include "model/gpu_rates.hpp"

namespace warpgauge::engine {

// The rates are those of tests/data/h100/machine.json, whose link is PCIe 5. Pageable memory is limited by the host.
double copy_time_ns(const GpuModel& gpu, CopyRoute route, std::uint64_t bytes) {
  constexpr double start_ns = 3100, pcie5_rate = 46, from_pageable_rate = 7, to_pageable_rate = 10.7;
  const double link_rate = pcie5_rate * std::exp2(rates_of(gpu).pcie_generation - 5);
  const double bytes_per_ns = route == CopyRoute::memset          ? dram_bytes_per_ns(gpu)
                              : route == CopyRoute::within_device ? dram_bytes_per_ns(gpu) / 2
                              : route == CopyRoute::pinned        ? link_rate
                              : route == CopyRoute::from_pageable ? std::min(link_rate, from_pageable_rate)
                                                                  : std::min(link_rate, to_pageable_rate);
  return start_ns + static_cast<double>(bytes) / bytes_per_ns;
}

}  // namespace warpgauge::engine
