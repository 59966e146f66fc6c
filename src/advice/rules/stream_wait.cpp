#include "advice/rules/trace_views.hpp"

namespace warpgauge::advice {

void stream_wait(const Results& results, Items& items) {
  for (const TraceReport& report : trace_reports(results)) {
    std::optional<Advice> item = from_losses(report, "stream-wait", {"stream-wait"});
    if (!item) continue;
    item->action = "record the event sooner, or queue other work before the wait";
    items.push_back(std::move(*item));
  }
}

}  // namespace warpgauge::advice
