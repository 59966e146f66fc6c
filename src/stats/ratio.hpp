#pragma once

#include <optional>
#include <vector>

#include "stats/summary.hpp"

namespace warpgauge::stats {

enum class Change { faster, slower, same, inconclusive };

/// A baseline's time over a candidate's.
struct Speedup {
  double estimate = 1;
  std::optional<Interval> interval;  ///< 95%; null under five samples a side.
  Change change = Change::inconclusive;
  double margin = 0;  ///< A change under this part of the time is "same": 1%, or two ticks of the clock.
};

/// Sample i of both sides is of one round, so what drifts between rounds cancels. Null where there are no samples, or
/// times of 0.
std::optional<Speedup> paired_speedup(const std::vector<double>& baseline, const std::vector<double>& candidate,
                                      double tick_ns);

/// For samples from two processes. The interval also allows for what differs between any two processes.
std::optional<Speedup> unpaired_speedup(const std::vector<double>& baseline, const std::vector<double>& candidate,
                                        double tick_ns);

/// The t that Student's distribution exceeds, in size, with probability `tails`.
double student_t(double tails, int degrees);

const char* name_of(Change change);

}  // namespace warpgauge::stats
