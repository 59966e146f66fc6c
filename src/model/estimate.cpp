#include "model/estimate.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace warpgauge {
namespace {

/// Moves the time of the less busy of shared memory and L1 to the busier one.
ResourceTimes by_unit(ResourceTimes times) {
  double &shared = times[Resource::shared_memory], &l1 = times[Resource::l1];
  shared > l1 ? shared += std::exchange(l1, 0) : l1 += std::exchange(shared, 0);
  return times;
}

}  // namespace

void ResourceTimes::add(const ResourceTimes& other, double times) {
  for (std::size_t i = 0; i < ns.size(); ++i) ns[i] += times * other.ns[i];
}

Resource ResourceTimes::busiest() const {
  const ResourceTimes units = by_unit(*this);
  return static_cast<Resource>(std::ranges::max_element(units.ns) - units.ns.begin());
}

double ResourceTimes::longest_ns() const { return std::ranges::max(by_unit(*this).ns); }

void KernelEstimate::add(const KernelEstimate& other, std::uint64_t times) {
  const auto weight = static_cast<double>(times);
  calls += times * other.calls;
  time_ns += weight * other.time_ns;
  resources.add(other.resources, weight);
  const auto position = [](const LineEstimate& line) { return std::tie(line.place.file, line.place.line); };
  for (const LineEstimate& line : other.lines) {
    auto own = std::ranges::lower_bound(lines, position(line), {}, position);
    if (own == lines.end() || own->place != line.place) own = lines.insert(own, {line.place});
    own->resources.add(line.resources, weight);
    if (own->layout_fix.empty()) own->layout_fix = line.layout_fix;
  }
}

double Estimate::time_ns() const {
  double total = copies.time_ns;
  for (const KernelEstimate& kernel : kernels) total += kernel.time_ns;
  return total;
}

ResourceTimes Estimate::resources() const {
  ResourceTimes total;
  total[Resource::copy] = copies.time_ns;
  for (const KernelEstimate& kernel : kernels) total.add(kernel.resources);
  return total;
}

Resource Estimate::bound_by() const {
  ResourceTimes limited;
  limited[Resource::copy] = copies.time_ns;
  for (const KernelEstimate& kernel : kernels) limited[kernel.resources.busiest()] += kernel.time_ns;
  return limited.busiest();
}

}  // namespace warpgauge
