#include "kernel/compare/reasons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/files.hpp"

namespace warpgauge::kernel {
namespace {

constexpr double notable_ratio = 1.1;

bool is_notable(double a, double b) { return std::max(a, b) > notable_ratio * std::min(a, b); }

/// The line of `result` at which `counter` is largest.
Place costliest_line(const TestResult& result, std::uint64_t Counters::*counter) {
  Place place{result.file};
  std::uint64_t most = 0;
  for (const LaunchRecord& launch : result.launches) {
    for (const LineCounters& line : launch.lines) {
      if (line.counters.*counter <= most) continue;
      most = line.counters.*counter;
      place = line.place;
    }
  }
  return place;
}

class ReasonList {
 public:
  ReasonList(const TestResult& baseline, const TestResult& candidate) : baseline_(baseline), candidate_(candidate) {}

  std::vector<std::string> run() {
    if (baseline_.total_counters() && candidate_.total_counters()) {
      add_count("global load sectors", &Counters::global_load_sectors, &Counters::global_load_requests);
      add_count("global store sectors", &Counters::global_store_sectors, &Counters::global_store_requests);
      add_count("sectors of bulk loads", &Counters::bulk_load_sectors, nullptr);
      add_count("sectors of bulk stores", &Counters::bulk_store_sectors, nullptr);
      add_count("bank conflicts in loads", &Counters::shared_load_conflicts, &Counters::shared_load_requests);
      add_count("bank conflicts in stores", &Counters::shared_store_conflicts, &Counters::shared_store_requests);
      add_count("atomic requests", &Counters::atomic_requests, nullptr);
      add_count("divergent branches", &Counters::divergent_branches, nullptr);
      add_count("warp instructions", &Counters::warp_instructions, nullptr);
    }
    if (const auto& ours = candidate_.resources, &theirs = baseline_.resources; ours && theirs) {
      add("bytes spilled", static_cast<double>(ours->spill_store_bytes),
          static_cast<double>(theirs->spill_store_bytes));
      if (ours->occupancy && theirs->occupancy) add("occupancy (%)", 100 * *ours->occupancy, 100 * *theirs->occupancy);
    }
    const auto &ours = candidate_.hardware_counters, &theirs = baseline_.hardware_counters;
    if (ours && theirs && ours->kernels.size() == 1 && theirs->kernels.size() == 1) {
      for (const HardwareMetricName& name : hardware_metric_names) {
        const auto &now = ours->kernels[0][name.metric].value, &then = theirs->kernels[0][name.metric].value;
        if (!now || !then || (name.is_percent() && std::abs(*now - *then) < 5)) continue;
        add(std::string(name.label) + (name.is_percent() ? " (%)" : name.is_bytes() ? " (bytes)" : ""), *now, *then);
      }
    }
    return reasons_;
  }

 private:
  bool add(const std::string& what, double ours, double theirs) {
    if (!is_notable(ours, theirs)) return false;
    reasons_.push_back(fmt::format("{}: {:.0f} vs. {:.0f}", what, ours, theirs));
    return true;
  }

  void add_count(const char* what, std::uint64_t Counters::*counter, std::uint64_t Counters::*requests) {
    const Counters ours = *candidate_.total_counters(), theirs = *baseline_.total_counters();
    const auto now = static_cast<double>(ours.*counter), then = static_cast<double>(theirs.*counter);
    if (!add(what, now, then)) return;
    if (requests != nullptr && ours.*requests != 0 && theirs.*requests != 0) {
      reasons_.back() += fmt::format(" ({:.1f} vs. {:.1f} per request)", now / static_cast<double>(ours.*requests),
                                     then / static_cast<double>(theirs.*requests));
    }
    Place place = costliest_line(now > then ? candidate_ : baseline_, counter);
    place.file = fs::path(place.file).filename();
    if (requests != nullptr && place.line != 0) {
      reasons_.back() += std::string(now > then ? "; most at " : "; most of the baseline's are at ") + place.text();
    }
  }

  const TestResult& baseline_;
  const TestResult& candidate_;
  std::vector<std::string> reasons_;
};

}  // namespace

std::vector<std::string> reasons_for_change(const TestResult& baseline, const TestResult& candidate) {
  return ReasonList(baseline, candidate).run();
}

}  // namespace warpgauge::kernel
