#include "kernel/run/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/files.hpp"
#include "base/symbols/demangle.hpp"

namespace warpgauge::kernel {
namespace {

constexpr double sector_bytes = 32;
constexpr double low_occupancy = 0.25;

double ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// Returns an empty string if the cost model found no padding or swizzle for this line.
std::string layout_fix_for(const TestResult& result, const LaunchRecord& launch, const Place& place) {
  const std::optional<Estimate>& estimate = result.small_estimate ? result.small_estimate : result.estimate;
  if (!estimate) return {};
  const auto kernel = std::ranges::find(estimate->kernels, launch.kernel, &KernelEstimate::kernel);
  if (kernel == estimate->kernels.end()) return {};
  const auto line = std::ranges::find(kernel->lines, place, &LineEstimate::place);
  return line == kernel->lines.end() ? "" : line->layout_fix;
}

void advise_on_line(const LaunchRecord& launch, const LineCounters& line, TestResult& result) {
  const auto advise = [&](FindingKind kind, const std::string& message, const std::string& hint) {
    result.findings.push_back({kind, Severity::advice, message, line.place, hint, launch.kernel});
  };
  const auto check_coalescing = [&](const char* what, std::uint64_t requests, std::uint64_t sectors,
                                    std::uint64_t bytes) {
    const double used = ratio(bytes, sectors) / sector_bytes;
    if (ratio(sectors, requests) <= 6 || used > 0.5) return;
    advise(FindingKind::uncoalesced,
           fmt::format("global {} take {:.1f} sectors per request, and use {:.0f}% of their bytes", what,
                       ratio(sectors, requests), 100 * used),
           "let neighbouring threads access neighbouring elements");
  };
  const Counters& counts = line.counters;
  check_coalescing("loads", counts.global_load_requests, counts.global_load_sectors, counts.global_load_bytes);
  check_coalescing("stores", counts.global_store_requests, counts.global_store_sectors, counts.global_store_bytes);

  const double used_by_copies =
      ratio(counts.bulk_load_bytes + counts.bulk_store_bytes, counts.bulk_load_sectors + counts.bulk_store_sectors) /
      sector_bytes;
  if (used_by_copies > 0 && used_by_copies <= 0.5) {
    advise(FindingKind::uncoalesced,
           fmt::format("bulk copies use {:.0f}% of the bytes of their sectors", 100 * used_by_copies),
           "make the innermost dimension of the box at least 32 bytes, and better 128");
  }

  const double extra_passes = ratio(counts.conflicts(), counts.shared_load_requests + counts.shared_store_requests);
  if (extra_passes >= 1) {
    const std::string fix = layout_fix_for(result, launch, line.place);
    advise(FindingKind::bank_conflict, fmt::format("{:.1f} shared memory bank conflicts per request", extra_passes),
           fix.empty() ? "change which thread takes which element, so that a warp's threads use different banks" : fix);
  }
  // One divergent branch per warp, as at `if (lane == 0)`, is harmless.
  const std::uint64_t warps = launch.grid.volume() * ((launch.block.volume() + 31) / 32);
  if (counts.divergent_branches > 2 * warps && ratio(counts.divergent_branches, counts.branches) >= 0.5) {
    advise(FindingKind::divergence,
           fmt::format("warps diverge at {} of {} branches", counts.divergent_branches, counts.branches),
           "let the threads of a warp take the same path");
  }
}

}  // namespace

void add_advice(TestResult& result) {
  for (const LaunchRecord& launch : result.launches) {
    for (const LineCounters& line : launch.lines) advise_on_line(launch, line, result);
  }
  if (!result.resources) return;
  const Resources& resources = *result.resources;
  if (resources.spill_store_bytes != 0) {
    result.findings.push_back({FindingKind::register_spill,
                               Severity::advice,
                               fmt::format("on {}, {} bytes per thread spill from its {} registers to local memory",
                                           resources.architecture, resources.spill_store_bytes, resources.registers),
                               {},
                               "keep fewer values live, or allow more registers with __launch_bounds__"});
  }
  if (resources.occupancy && *resources.occupancy < low_occupancy) {
    result.findings.push_back(
        {FindingKind::low_occupancy,
         Severity::advice,
         fmt::format("only {:.0f}% of a multiprocessor's warps can be resident", 100 * *resources.occupancy),
         {},
         "use fewer registers or less shared memory per block, or another block size"});
  }
}

void add_build_findings(TestResult& result) {
  if (!result.build) return;
  for (Finding& finding : std::exchange(result.build->findings, {})) result.findings.push_back(std::move(finding));
  if (std::ranges::count(result.findings, FindingKind::wave_size, &Finding::kind) == 0) return;
  // Code that was written for 64 lanes may go wrong only because it ran on 32.
  for (Finding& finding : result.findings) {
    if (finding.severity != Severity::error || withholds_verdict(finding) || finding.kind == FindingKind::compile_error)
      continue;
    finding.message += fmt::format(" ({}), but that may come from the wave size of 32",
                                   name_of(std::exchange(finding.kind, FindingKind::inconclusive)));
    finding.hint = "write the code in terms of warpSize, or test it on an AMD GPU";
  }
}

void tidy_places(TestResult& result, const Place& fallback) {
  const auto tidy = [](Place& place) { place.file = place.file.empty() ? "" : display_path(place.file); };
  for (Finding& finding : result.findings) {
    if (finding.place.file.empty()) finding.place = fallback;
    finding.kernel = kernel_display_name(finding.kernel);
    tidy(finding.place);
    for (RelatedPlace& related : finding.related) tidy(related.place);
  }
  for (LaunchRecord& launch : result.launches) {
    for (LineCounters& line : launch.lines) tidy(line.place);
  }
  for (std::optional<Estimate>* estimate : {&result.estimate, &result.small_estimate}) {
    if (!*estimate) continue;
    for (KernelEstimate& kernel : (*estimate)->kernels) {
      for (LineEstimate& line : kernel.lines) tidy(line.place);
    }
  }
}

}  // namespace warpgauge::kernel
