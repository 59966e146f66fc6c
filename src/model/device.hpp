#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace warpgauge {

enum class Vendor { nvidia, amd };

struct Gpu {
  Vendor vendor = Vendor::nvidia;
  std::string architecture;  ///< "sm_90", or "gfx90a".
  int wave_size = 32;
  std::string uuid;
  int compute_capability = 0;  ///< 90 for 9.0. This and the next are NVIDIA's only.
  int cuda_version = 0;        ///< The newest that the driver runs: 13000 for 13.0.
  std::optional<std::string> driver;
  std::optional<std::string> hip_version;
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

  [[nodiscard]] bool is_amd() const { return gpu && gpu->vendor == Vendor::amd; }
};

}  // namespace warpgauge
