#pragma once

#include "advice/rules.hpp"
#include "model/uncounted.hpp"

// What the rules for kernels share.
namespace warpgauge::advice {

/// The first finding that says that the code is wrong; a regression does not. Null where there is none.
const Finding* first_fault(const TestResult& result);

/// An item about one kernel of a result.
Advice about(const TestResult& result, const std::string& rule, const std::string& kernel, const Place& place);

/// An item that restates a result's own finding.
Advice from_finding(const TestResult& result, const Finding& finding);

/// One kernel as the CPU engine counted it.
struct CountedKernel {
  const TestResult& result;
  const LaunchRecord& launch;
  std::string name;

  /// One for each line with findings of this kind, with the line's counts.
  [[nodiscard]] std::vector<std::pair<Advice, Counters>> flagged_lines(FindingKind kind) const;
  /// The line with the most of a counter; else the file.
  [[nodiscard]] Place busiest_line(std::uint64_t Counters::*counter) const;

  /// These shares of what the cost model attributes to a line, or with no `place`, to the whole kernel.
  [[nodiscard]] ResourceTimes part_of(const std::optional<Place>& place, std::initializer_list<Resource> resources,
                                      double share = 1) const;
  /// Sets the item's gain to what the cost model expects if the kernel needs this much less of each resource.
  void set_gain(Advice& item, const ResourceTimes& saved) const;
};

/// One kernel as a GPU's profiler counted it.
struct ProfiledKernel {
  const TestResult& result;
  const KernelCounters& counters;

  /// NaN where it was not measured, so that every comparison with it is false.
  [[nodiscard]] double operator[](HardwareMetric metric) const;
  /// The largest utilization of any unit, in percent.
  [[nodiscard]] double utilization() const;
  [[nodiscard]] Advice item(const std::string& rule, std::string evidence, std::string action) const;
};

/// A kernel is latency-bound if every unit's utilization is under this percentage. Nsight Compute uses the same rule.
inline constexpr double busy_percent = 60;

// These leave out results that are wrong or have no verdict.
std::vector<const TestResult*> sound_results(const Results& results);
std::vector<CountedKernel> counted_kernels(const Results& results);
/// Also left out: a kernel with under 5% of its result's profiled time, or so short that its launch is most of it.
std::vector<ProfiledKernel> profiled_kernels(const Results& results);

/// Returns null if the kernel was not timed.
const CaseSummary* timed_case(const TestResult& result);

}  // namespace warpgauge::advice
