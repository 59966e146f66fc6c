#pragma once

#include "kernel/request.hpp"
#include "model/ranking.hpp"

namespace warpgauge::kernel {

/// Results that were measured at another time.
struct StoredResults {
  std::string name;  ///< "run 3f2a9c"
  std::vector<TestResult> results;
};

/// A ranking of two for each of `results` that has a like among `older`, which is its baseline. With limits, the
/// results are gated.
std::vector<Ranking> compare_with_stored(const StoredResults& older, std::vector<TestResult>& results,
                                         const std::optional<Limits>& limits);

}  // namespace warpgauge::kernel
