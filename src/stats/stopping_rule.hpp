#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace warpgauge::stats {

/// Says when enough samples have been taken: after a fixed number, or once the median is known well enough.
class StoppingRule {
 public:
  /// The interval's half-width, as a part of the median, at which sampling may stop.
  static constexpr double precision = 0.005;
  static constexpr std::size_t most_samples = 2000;

  /// With `runs` of 0 the interval decides, or else `budget_s`.
  StoppingRule(std::size_t runs, double budget_s) : runs_(runs), budget_s_(budget_s) {}

  /// "runs", "converged", "sample-limit" or "time-limit"; null to go on.
  [[nodiscard]] std::optional<const char*> verdict(const std::vector<double>& samples, double tick,
                                                   double elapsed_s) const;

  /// Likewise for contenders that are timed in rounds, where it is each one's ratio to the first that must be known.
  [[nodiscard]] std::optional<const char*> verdict_on_rounds(const std::vector<std::vector<double>>& samples,
                                                             double tick, double elapsed_s) const;

 private:
  [[nodiscard]] std::optional<const char*> limit_reached(std::size_t count, double elapsed_s) const;

  std::size_t runs_;
  double budget_s_;
};

}  // namespace warpgauge::stats
