#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace warpgauge {

struct Gpu {
  std::string uuid;
  int compute_capability = 0;  ///< 90 for 9.0.
  int cuda_version = 0;        ///< The newest that the driver runs: 13000 for 13.0.
  std::optional<std::string> driver;
  std::uint64_t memory_bytes = 0;
  std::uint64_t l2_bytes = 0;
  int multiprocessors = 0;
  double max_clock_mhz = 0;
  std::optional<double> peak_bytes_per_s;
};

/// What a kernel ran on: a GPU, or else the CPU engine.
struct Device {
  std::string name;
  std::optional<Gpu> gpu;
};

}  // namespace warpgauge
