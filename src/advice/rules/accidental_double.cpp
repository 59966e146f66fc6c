#include <fmt/format.h>

#include "advice/rules/kernel_views.hpp"

namespace warpgauge::advice {

void accidental_double(const Results& results, Items& items) {
  constexpr double least_share = 0.01;
  for (const CountedKernel& kernel : counted_kernels(results)) {
    for (const LineCounters& line : kernel.launch.lines) {
      const Counters& counts = line.counters;
      if (counts.double_instructions == uncounted) continue;
      const std::uint64_t conversions = counts.float_to_double_conversions + counts.double_to_float_conversions;
      // A sum that is kept in a double on purpose is widened on one line, and narrowed on another.
      const bool goes_there_and_back = counts.float_to_double_conversions > 0 && counts.double_to_float_conversions > 0;
      const double share =
          static_cast<double>(counts.double_instructions) / static_cast<double>(kernel.launch.counters.work());
      if (!goes_there_and_back || counts.double_instructions <= conversions || share < least_share) continue;
      Advice& item = items.emplace_back(about(kernel.result, "accidental-double", kernel.name, line.place));
      item.evidence = {fmt::format("floats are widened to double and back: {} conversions around {} instructions",
                                   conversions, counts.double_instructions - conversions)};
      item.action = "write constants as 0.1f, and call the float functions";
      kernel.set_gain(item, kernel.part_of(line.place, {Resource::fp64, Resource::special_function}));
    }
  }
}

}  // namespace warpgauge::advice
