#include "kernel/compare/estimates.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/symbols/demangle.hpp"

namespace warpgauge::kernel {
namespace {

bool are_of_same_launch(const Estimate& a, const Estimate& b) {
  const auto value_of = [](const auto& scalar) { return scalar.second; };
  return a.gpu == b.gpu && std::ranges::equal(a.scalars, b.scalars, {}, value_of, value_of);
}

/// The parts that change independently of each other: each kernel's own time, the launches, and the copies.
std::map<std::string, double> parts_of(const Estimate& estimate) {
  std::map<std::string, double> parts = {{" copies", estimate.copies.time_ns}};
  for (const KernelEstimate& kernel : estimate.kernels) {
    parts[kernel_display_name(kernel.kernel)] += kernel.busy_ns();
    parts[" launches"] += kernel.resources[Resource::launch];
  }
  return parts;
}

Place busiest_line_of(const Estimate& estimate, Resource resource) {
  Place place;
  double most = 0;
  for (const KernelEstimate& kernel : estimate.kernels) {
    for (const LineEstimate& line : kernel.lines) {
      if (line.resources[resource] <= most) continue;
      most = line.resources[resource];
      place = line.place;
    }
  }
  return place;
}

}  // namespace

std::optional<EstimatePair> comparable_estimates(const TestResult& before, const TestResult& after) {
  for (const std::optional<Estimate>* theirs : {&before.estimate, &before.small_estimate}) {
    for (const std::optional<Estimate>* ours : {&after.estimate, &after.small_estimate}) {
      if (*theirs && *ours && are_of_same_launch(**theirs, **ours)) return EstimatePair{**theirs, **ours};
    }
  }
  return std::nullopt;
}

EstimatedSlowdown estimated_slowdown(const EstimatePair& estimates) {
  const auto& [before, after] = estimates;
  std::map<std::string, double> later_parts = parts_of(after);
  double changed_ns = 0;
  for (const auto& [name, ns] : parts_of(before)) {
    if (std::abs(later_parts[name] - ns) > 0.01 * ns) changed_ns += ns;
  }
  const double added_ns = after.time_ns() - before.time_ns();
  const double kernels_ns = before.time_ns() - before.copies.time_ns;
  // A tiny launch's time is a few memory latencies, which the model knows only as round figures.
  constexpr double least_error_ns = 300;
  const double error_ns = std::max({cost_model_error * changed_ns, 0.01 * kernels_ns, least_error_ns});

  ResourceTimes added = after.resources();
  added.add(before.resources(), -1);
  // The resource that is now the limit explains the change, unless it did not grow.
  const Resource limit = after.bound_by(), resource = added[limit] > added_ns / 2 ? limit : added.busiest();
  return {added_ns / std::max(kernels_ns, 1.0), added_ns > error_ns, resource, busiest_line_of(after, resource)};
}

}  // namespace warpgauge::kernel
