#pragma once

#include "model/ranking.hpp"
#include "report/style.hpp"

// The cost model's estimates as text. Each says that it is an estimate.
namespace warpgauge::report {

/// "about 71.2 µs on the h100 at n=16777216, limited by dram"
std::string estimate_summary(const TestResult& result);

/// For each kernel, each resource's time and each source line's share of it.
std::string resource_listing(const Style& style, const Estimate& estimate);

/// Each candidate's estimates on the GPUs that --gpu lists, side by side. It is empty unless there are several.
std::string gpu_comparison(const Style& style, const KernelReport& report);

}  // namespace warpgauge::report
