#include "advice/rules/trace_views.hpp"

namespace warpgauge::advice {

void host_copies(const Results& results, Items& items) {
  for (const TraceReport& report : trace_reports(results)) {
    const bool is_pageable = from_losses(report, "", {"pageable-copy"}).has_value();
    std::vector<std::string> causes = {"pageable-copy", "copy"};
    if (!copies_are_of_syncs(report)) causes.emplace_back("exposed-copy");
    std::optional<Advice> item = from_losses(report, is_pageable ? "pageable-copy" : "exposed-copy", causes);
    if (!item) continue;
    item->playbook = "host-copies";
    item->action = is_pageable ? "pin the host's memory, and copy without blocking on a stream of its own"
                               : "copy less often, or on a second stream while the GPU computes";
    items.push_back(std::move(*item));
  }
}

}  // namespace warpgauge::advice
