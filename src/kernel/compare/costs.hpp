#pragma once

#include <string>
#include <vector>

#include "model/test_result.hpp"

namespace warpgauge::kernel {

/// What the engine's counters say that a kernel spends. Neither is a time.
struct Costs {
  explicit Costs(const Counters& counters);

  double traffic;  ///< Global sectors, loaded and stored.
  double work;     ///< Warp instructions, and the extra passes of bank conflicts.

  /// Orders kernels where there is no GPU: one cost may be traded for the other, ratio for ratio.
  [[nodiscard]] double product() const;
};

/// The line of `result` at which `counter` is largest.
Place costliest_line(const TestResult& result, std::uint64_t Counters::*counter);

/// What `candidate` does notably better or worse than `baseline`, by whichever counters both have.
std::vector<std::string> reasons_for_change(const TestResult& baseline, const TestResult& candidate);

}  // namespace warpgauge::kernel
