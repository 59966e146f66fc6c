#include "advice/rules/trace_views.hpp"

namespace warpgauge::advice {

void launch_bound(const Results& results, Items& items) {
  for (const TraceReport& report : trace_reports(results)) {
    std::optional<Advice> item = from_losses(report, "launch-bound", {"tiny-kernels", "launch"});
    if (!item) continue;
    const bool is_in_graphs = report.launches && report.launches->graph_events > report.launches->device_events / 2;
    item->action = is_in_graphs ? "the kernels are in a graph already, so fuse them into fewer"
                                : "fuse the small kernels, or replay them as a graph";
    items.push_back(std::move(*item));
  }
}

}  // namespace warpgauge::advice
