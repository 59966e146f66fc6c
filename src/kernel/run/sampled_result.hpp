#pragma once

// Adds estimates, and what a sampled launch found, to a test's result. CUDA and Python kernels share this.

#include <functional>

#include "model/test_result.hpp"

namespace warpgauge::kernel {

/// The instructions that the engine spends on a sample: on the launch that every test adds, and on one at a size that
/// the user asked for.
inline constexpr std::uint64_t quick_sample_budget = 1'500'000, thorough_sample_budget = 24'000'000;

/// What the engine reported of a sampled launch.
struct SampledOutcome {
  std::vector<Finding> findings;
  std::vector<std::string> not_checked;
  std::optional<SampleRecord> sample;
  std::optional<Estimate> estimate;

  /// Why the launch says nothing about the kernel. It is empty if it does.
  [[nodiscard]] std::string why_unusable() const;
};

/// Makes this the result's estimate. An earlier one, of a smaller launch, becomes its `small_estimate`.
void set_estimate(Estimate estimate, const CaseSummary& size, TestResult& result);

/// Adds the outcome of a launch at the size that a GPU would time, which warpgauge chose. A fault there fails the
/// kernel only if `is_certain` says that no guess can have caused it. Any other is a warning.
void add_inferred_sample(SampledOutcome outcome, const CaseSummary& size,
                         const std::function<bool(const Finding&)>& is_certain, TestResult& result);

/// Adds the outcome of a launch at the size that the user gave. A fault that is not certain withholds the verdict.
void add_requested_sample(SampledOutcome outcome, CaseSummary size,
                          const std::function<bool(const Finding&)>& is_certain, TestResult& result);

/// "N=4096 K=512"
std::string scalars_text(const CaseSummary& size);

}  // namespace warpgauge::kernel
