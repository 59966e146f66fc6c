#include <fmt/format.h>

#include "advice/rules/kernel_views.hpp"

namespace warpgauge::advice {

void bank_conflict(const Results& results, Items& items) {
  for (const CountedKernel& kernel : counted_kernels(results)) {
    for (auto& [item, line] : kernel.flagged_lines(FindingKind::bank_conflict)) {
      const auto conflicts = static_cast<double>(line.conflicts());
      const double share =
          conflicts / (conflicts + static_cast<double>(line.shared_load_requests + line.shared_store_requests));
      kernel.set_gain(item, kernel.part_of(item.place, {Resource::shared_memory}, share));
      items.push_back(std::move(item));
    }
  }
  for (const ProfiledKernel& kernel : profiled_kernels(results)) {
    const double conflicts = kernel[HardwareMetric::shared_conflicts];
    const double instructions = kernel[HardwareMetric::warp_instructions];
    if (!(conflicts > instructions / 5)) continue;
    items.push_back(kernel.item("bank-conflict",
                                fmt::format("{:.0f} bank conflicts in {:.0f} instructions", conflicts, instructions),
                                "pad the shared arrays' rows; --target cpu names the line"));
  }
}

}  // namespace warpgauge::advice
