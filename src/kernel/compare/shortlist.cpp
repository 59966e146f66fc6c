#include "kernel/compare/shortlist.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warpgauge::kernel {

std::vector<Candidate*> shortlist(std::vector<Candidate*> candidates, const TestRequest& request) {
  constexpr std::size_t least_kept = 16;
  const auto is_timeable = [](const Candidate* each) { return each->passes() && each->result().device->gpu; };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(candidates, is_timeable));
  if (request.times_all || count <= least_kept + least_kept / 2) return candidates;
  request.progress(fmt::format("estimating {} candidates", count));
  std::vector<double> times;
  for (Candidate* candidate : candidates) {
    if (is_timeable(candidate)) candidate->estimate();
    if (const auto& estimate = candidate->result().estimate) times.push_back(estimate->time_ns());
  }
  const std::size_t kept = std::max(least_kept, count / 4);
  if (times.size() <= kept) return candidates;
  std::ranges::sort(times);
  // The model's order means nothing among variants that it finds nearly equal.
  const double slowest_kept = std::max(times[kept - 1], 1.05 * times.front());
  const Candidate* baseline = *std::ranges::find_if(candidates, is_timeable);
  std::erase_if(candidates, [&](Candidate* candidate) {
    TestResult& result = candidate->result();
    if (candidate == baseline || !result.estimate || result.estimate->time_ns() <= slowest_kept) return false;
    result.no_timing_reason = fmt::format(
        "the cost model expects it to take {:.2f} times as long as the best variant; "
        "--time-all times it anyway",
        result.estimate->time_ns() / times.front());
    return true;
  });
  return candidates;
}

}  // namespace warpgauge::kernel
