#include <fmt/format.h>

#include <algorithm>

#include "advice/rules/kernel_views.hpp"

namespace warpgauge::advice {
namespace {

/// The sectors beyond the minimum that the requested bytes need.
double wasted_sectors(std::uint64_t sectors, std::uint64_t bytes) {
  return static_cast<double>(sectors - std::min(sectors, (bytes + 31) / 32));
}

}  // namespace

void uncoalesced(const Results& results, Items& items) {
  for (const CountedKernel& kernel : counted_kernels(results)) {
    for (auto& [item, line] : kernel.flagged_lines(FindingKind::uncoalesced)) {
      const double wasted = wasted_sectors(line.global_load_sectors, line.global_load_bytes) +
                            wasted_sectors(line.global_store_sectors, line.global_store_bytes) +
                            wasted_sectors(line.bulk_load_sectors, line.bulk_load_bytes) +
                            wasted_sectors(line.bulk_store_sectors, line.bulk_store_bytes);
      // DRAM's part stays if other warps use the rest of each sector, but a bound must allow that they do not.
      const double share = wasted / static_cast<double>(line.traffic());
      kernel.set_gain(item, kernel.part_of(item.place, {Resource::l1, Resource::l2, Resource::dram}, share));
      items.push_back(std::move(item));
    }
  }
  // A profiler does not count the bytes that were asked for. Loads of 16 bytes a lane take 16 sectors, or 17.
  constexpr double most_sectors = 20;
  using enum HardwareMetric;
  for (const ProfiledKernel& kernel : profiled_kernels(results)) {
    const double sectors = kernel[global_load_sectors] + kernel[global_store_sectors];
    for (const bool loads : {true, false}) {
      const double own = kernel[loads ? global_load_sectors : global_store_sectors];
      const double each = own / kernel[loads ? global_load_requests : global_store_requests];
      if (!(each > most_sectors && own > sectors / 10)) continue;
      items.push_back(kernel.item(
          "uncoalesced", fmt::format("global {} take {:.1f} sectors per request", loads ? "loads" : "stores", each),
          "let neighbouring threads access neighbouring elements; --target cpu names the line"));
      break;
    }
  }
}

}  // namespace warpgauge::advice
