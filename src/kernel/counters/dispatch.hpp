#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/hardware_counters.hpp"

namespace warpgauge::kernel {

/// One profiled launch.
struct Dispatch {
  std::string kernel;  ///< As the profiler prints it, mangled or not.
  std::string shape;   ///< Its grid and block, as any text that tells them apart.
  std::optional<double> duration_ns;
  std::map<HardwareMetric, double> values;
};

using Dispatches = std::vector<Dispatch>;

/// Folds the dispatches of each kernel, and leaves out warpgauge's own kernels and the HIP runtime's. A profiler that
/// stops after some dispatches of each kernel and shape gives that number as `cap`.
std::vector<KernelCounters> summarize_dispatches(const Dispatches& dispatches, const std::string& profiler,
                                                 std::optional<std::size_t> cap = std::nullopt);

/// Fills what `kernels` lack from another run of the same program, which read other counters.
void add_other_pass(std::vector<KernelCounters>& kernels, const std::vector<KernelCounters>& other);

}  // namespace warpgauge::kernel
