#include "advice/rules/kernel_views.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/symbols/demangle.hpp"

namespace warpgauge::advice {
namespace {

/// Returns null for a run that has no estimate.
const KernelEstimate* estimate_of(const CountedKernel& kernel) {
  if (!kernel.result.estimate) return nullptr;
  const std::vector<KernelEstimate>& all = kernel.result.estimate->kernels;
  const auto own =
      std::ranges::find(all, kernel.name, [](const KernelEstimate& each) { return kernel_display_name(each.kernel); });
  return own == all.end() ? nullptr : &*own;
}

/// A measure that follows the busiest resource, but that the others add a little to, as the cost model's time does.
double load_of(ResourceTimes times) {
  times[Resource::l1] += std::exchange(times[Resource::shared_memory], 0);
  times[Resource::launch] = 0;
  double sum = 0;
  for (const double ns : times.ns) sum += std::pow(ns, 4);
  return std::pow(sum, 0.25);
}

bool is_same_result(const TestResult& a, const TestResult& b) { return a.target == b.target && a.label() == b.label(); }

/// Whether another of this run's kernels does the same work better. The next step is then to use that one, and to tune
/// it further. An older version that a gate ranks first is not among the run's kernels.
bool is_beaten(const TestResult& result, const Results& results) {
  return std::ranges::any_of(results.rankings, [&](const Ranking& ranking) {
    const Standing* winner = ranking.winner();
    const auto own = std::ranges::find_if(ranking.standings,
                                          [&](const Standing& each) { return is_same_result(each.result, result); });
    return winner != nullptr && own != ranking.standings.end() && &*own != winner && !own->ties_with_first &&
           own->does_same_work && std::ranges::any_of(results.kernels, [&](const TestResult& each) {
             return is_same_result(each, winner->result);
           });
  });
}

}  // namespace

const Finding* first_fault(const TestResult& result) {
  const auto found = std::ranges::find_if(result.findings, [](const Finding& finding) {
    return finding.severity == Severity::error && finding.kind != FindingKind::regression &&
           !withholds_verdict(finding);
  });
  return found == result.findings.end() ? nullptr : &*found;
}

Advice about(const TestResult& result, const std::string& rule, const std::string& kernel, const Place& place) {
  return {.rule = rule,
          .subject = result.label() + " on " + result.target,
          .place = place.file.empty() ? Place{result.file} : place,
          .kernel = kernel.empty() ? result.kernel : kernel};
}

Advice from_finding(const TestResult& result, const Finding& finding) {
  Advice item = about(result, name_of(finding.kind), finding.kernel, finding.place);
  item.evidence = {finding.message};
  item.action = finding.hint_to_show();
  item.said = Advice::Said::all;
  return item;
}

std::vector<std::pair<Advice, Counters>> CountedKernel::flagged_lines(FindingKind kind) const {
  std::vector<std::pair<Advice, Counters>> flagged;
  for (const Finding& finding : result.findings) {
    if (finding.kind != kind || finding.kernel != name) continue;
    const auto line = std::ranges::find(launch.lines, finding.place, &LineCounters::place);
    if (line == launch.lines.end()) continue;
    if (!flagged.empty() && flagged.back().first.place == finding.place) {
      flagged.back().first.evidence.push_back(finding.message);
    } else {
      flagged.emplace_back(from_finding(result, finding), line->counters);
    }
  }
  return flagged;
}

Place CountedKernel::busiest_line(std::uint64_t Counters::*counter) const {
  const auto most =
      std::ranges::max_element(launch.lines, {}, [&](const LineCounters& line) { return line.counters.*counter; });
  return most == launch.lines.end() ? Place{result.file} : most->place;
}

ResourceTimes CountedKernel::part_of(const std::optional<Place>& place, std::initializer_list<Resource> resources,
                                     double share) const {
  ResourceTimes part;
  const KernelEstimate* estimate = estimate_of(*this);
  if (estimate == nullptr) return part;
  for (const LineEstimate& line : estimate->lines) {
    if (place && line.place != *place) continue;
    for (const Resource resource : resources) part[resource] += share * line.resources[resource];
  }
  return part;
}

void CountedKernel::set_gain(Advice& item, const ResourceTimes& saved) const {
  const KernelEstimate* estimate = estimate_of(*this);
  if (estimate == nullptr || estimate->busy_ns() <= 0) {
    item.no_gain_reason = "the run has no estimate from the cost model";
    return;
  }
  ResourceTimes left = estimate->resources;
  left.add(saved, -1);
  const double saved_ns = estimate->busy_ns() * (1 - load_of(left) / load_of(estimate->resources));
  item.gain = {"estimated time", saved_ns / result.estimate->time_ns(), saved_ns, "ns"};
}

double ProfiledKernel::operator[](HardwareMetric metric) const { return counters[metric].value.value_or(NAN); }

double ProfiledKernel::utilization() const {
  using enum HardwareMetric;
  // Both compute and memory utilization are needed, because a kernel that computes little may be memory-bound.
  const double memory = std::fmax((*this)[memory_utilization], (*this)[dram_utilization]);
  const double compute = std::fmax((*this)[compute_utilization], (*this)[matrix_utilization]);
  return std::isnan(memory + compute) ? NAN : std::max(memory, compute);
}

Advice ProfiledKernel::item(const std::string& rule, std::string evidence, std::string action) const {
  Advice item = about(result, rule, without_signature(counters.name), {});
  item.evidence = {std::move(evidence)};
  item.action = std::move(action);
  item.no_gain_reason = "a profiler's counters do not show how much time it costs";
  return item;
}

std::vector<const TestResult*> sound_results(const Results& results) {
  std::vector<const TestResult*> sound;
  for (const TestResult& result : results.kernels) {
    if (first_fault(result) == nullptr && result.verdict() != Verdict::error && !is_beaten(result, results))
      sound.push_back(&result);
  }
  return sound;
}

std::vector<CountedKernel> counted_kernels(const Results& results) {
  std::vector<CountedKernel> kernels;
  for (const TestResult* result : sound_results(results)) {
    for (const LaunchRecord& launch : result->launches)
      kernels.push_back({*result, launch, kernel_display_name(launch.kernel)});
  }
  return kernels;
}

std::vector<ProfiledKernel> profiled_kernels(const Results& results) {
  constexpr double least_share = 0.05, shortest_ns = 20'000;
  std::vector<ProfiledKernel> kernels;
  for (const TestResult* result : sound_results(results)) {
    if (!result->hardware_counters) continue;
    double total_ns = 0;
    for (const KernelCounters& each : result->hardware_counters->kernels)
      total_ns += each.profiled_duration_ns ? each.profiled_duration_ns->total : 0;
    for (const KernelCounters& each : result->hardware_counters->kernels) {
      const auto& ns = each.profiled_duration_ns;
      if (ns && ns->total >= least_share * total_ns && ns->average >= shortest_ns) kernels.push_back({*result, each});
    }
  }
  return kernels;
}

const CaseSummary* timed_case(const TestResult& result) {
  return result.timing && !result.cases.empty() && result.cases.back().timed ? &result.cases.back() : nullptr;
}

}  // namespace warpgauge::advice
