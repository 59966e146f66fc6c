#pragma once

#include <string>
#include <vector>

#include "model/test_result.hpp"

namespace warpgauge::kernel {

/// What `candidate` does notably better or worse than `baseline`, by whichever counters both have.
std::vector<std::string> reasons_for_change(const TestResult& baseline, const TestResult& candidate);

}  // namespace warpgauge::kernel
