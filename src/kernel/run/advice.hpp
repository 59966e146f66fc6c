#pragma once

#include "model/test_result.hpp"

namespace warpgauge::kernel {

/// Adds what the result's counters and resources show to be slow.
void add_advice(TestResult& result);

/// Moves what the build had to say of the source among the findings.
void add_build_findings(TestResult& result);

/// Names files as the user would, and kernels by their C++ names. What has no place gets `fallback`.
void tidy_places(TestResult& result, const Place& fallback);

}  // namespace warpgauge::kernel
