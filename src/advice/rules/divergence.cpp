#include <fmt/format.h>

#include <algorithm>

#include "advice/rules/kernel_views.hpp"

namespace warpgauge::advice {

void divergence(const Results& results, Items& items) {
  for (const CountedKernel& kernel : counted_kernels(results)) {
    const auto lines = kernel.flagged_lines(FindingKind::divergence);
    if (lines.empty()) continue;
    // The idle lanes are counted on the lines after a branch, so the cost cannot be attributed to single branches.
    Advice item = std::ranges::max(lines, {}, [](auto& line) { return line.second.divergent_branches; }).first;
    const Counters& counts = kernel.launch.counters;
    const double full_warps = static_cast<double>(counts.lane_instructions) / 32;
    using enum Resource;
    kernel.set_gain(item, kernel.part_of(std::nullopt, {issue, fp32, integer, fp64, special_function, latency},
                                         1 - full_warps / static_cast<double>(counts.warp_instructions)));
    items.push_back(std::move(item));
  }
  for (const ProfiledKernel& kernel : profiled_kernels(results)) {
    const double active = kernel[HardwareMetric::active_lanes];
    if (!(active < 50)) continue;
    items.push_back(kernel.item("divergence", fmt::format("{:.0f}% of an instruction's lanes are active", active),
                                "let the threads of a warp take the same path, and make blocks of whole warps"));
  }
}

}  // namespace warpgauge::advice
