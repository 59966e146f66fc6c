#include "stats/stopping_rule.hpp"

#include <algorithm>

#include "stats/summary.hpp"

namespace warpgauge::stats {

std::optional<const char*> StoppingRule::verdict(const std::vector<double>& samples, double tick,
                                                 double elapsed_s) const {
  if (runs_ != 0) return samples.size() >= runs_ ? std::optional("runs") : std::nullopt;
  // A rule that may stop at once stops on lucky streaks, so cheap samples are taken in plenty first.
  const std::size_t fewest = elapsed_s < 1 ? 100 : 10;
  if (samples.size() >= fewest) {
    const Summary summary = summarize(samples, tick);
    const double half_width = (summary.median_interval->high - summary.median_interval->low) / 2;
    if (half_width <= std::max(precision * summary.median, tick)) return "converged";
  }
  if (samples.size() >= most_samples) return "sample-limit";
  if (!samples.empty() && elapsed_s >= budget_s_) return "time-limit";
  return std::nullopt;
}

}  // namespace warpgauge::stats
