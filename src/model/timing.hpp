#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stats/summary.hpp"

namespace warpgauge {

/// A GPU's times for one launch. The raw samples are what is kept; statistics derive from them.
struct Timing {
  std::string mode;
  std::vector<double> samples_ns;  ///< Never empty.
  double tick_ns = 0;
  std::uint64_t launches_per_sample = 1;
  std::string stopped_by;
  bool launch_latency_excluded = true;
  std::uint64_t dropped_samples = 0;
  std::optional<double> empty_kernel_ns;
  std::optional<double> sm_clock_mhz;
  std::optional<std::uint64_t> power_capped_samples;
  std::optional<std::uint64_t> buffer_bytes;  ///< Each buffer once for being read, and once for being written.
  std::optional<double> peak_bytes_per_s;

  [[nodiscard]] stats::Summary summary() const { return stats::summarize(samples_ns, tick_ns); }

  [[nodiscard]] std::optional<double> bytes_per_s() const {
    const double median_ns = stats::median(samples_ns);
    if (!buffer_bytes || median_ns <= 0) return std::nullopt;
    return static_cast<double>(*buffer_bytes) / median_ns * 1e9;
  }
};

}  // namespace warpgauge
