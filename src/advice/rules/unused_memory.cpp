#include <fmt/core.h>

#include "advice/rules/memory_views.hpp"
#include "base/quantities.hpp"

namespace warpgauge::advice {

void unused_memory(const Results& results, Items& items) {
  const auto use = memory_use(results);
  if (!use) return;
  const auto [bytes, row] = use->in_state({"never used"});
  if (!use->is_worth_saving(bytes)) return;
  Advice& item = items.emplace_back(about(*results.profile, *use->at_peak, row, "unused-memory"));
  item.evidence.push_back(fmt::format("{} of the peak of {} is touched by no kernel or copy", size_text(bytes),
                                      size_text(use->peak_bytes)));
  item.action = "do not allocate it, or only when it is needed";
  item.gain = {"memory", bytes / use->peak_bytes, bytes, "bytes"};
}

}  // namespace warpgauge::advice
