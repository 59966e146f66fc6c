#include "report/text/estimate_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/files.hpp"
#include "base/quantities.hpp"
#include "base/symbols/demangle.hpp"
#include "base/text.hpp"
#include "report/cells.hpp"

namespace warpgauge::report {
namespace {

/// Resources and lines below this share are left out of the listing.
constexpr double least_share = 0.02;

/// The scalars in which the estimated launch differs from the first that was checked.
std::string estimated_size(const TestResult& result) {
  std::vector<std::string> parts;
  for (const auto& scalar : result.estimate->scalars) {
    if (result.small_estimate && std::ranges::count(result.small_estimate->scalars, scalar) == 0)
      parts.push_back(fmt::format("{}={}", scalar.first, scalar.second));
  }
  return parts.empty() ? "" : " at " + join(parts, " ");
}

std::string kernel_listing(const Style& style, const KernelEstimate& kernel) {
  std::vector<Resource> shown;
  for (std::size_t i = 0; i < resource_names.size(); ++i) {
    if (kernel.resources.ns[i] >= least_share * kernel.time_ns) shown.push_back(static_cast<Resource>(i));
  }
  std::ranges::stable_sort(shown, std::greater(), [&](Resource resource) { return kernel.resources[resource]; });
  Rows rows = {{{"Resource"}}, {{"Time alone"}}};
  for (const Resource resource : shown) {
    rows[0].push_back({name_of(resource)});
    rows[1].push_back(time_cell(kernel.resources[resource]));
  }
  for (const LineEstimate& line : kernel.lines) {
    std::vector<Cell> row = {{Place{fs::path(line.place.file).filename(), line.place.line}.text()}};
    for (const Resource resource : shown) {
      const double share = line.resources[resource] / kernel.resources[resource];
      row.push_back({share < least_share ? "" : fmt::format("{:.0f}%", 100 * share)});
    }
    if (std::any_of(row.begin() + 1, row.end(), [](const Cell& cell) { return !cell.text.empty(); }))
      rows.push_back(std::move(row));
  }
  std::string text =
      fmt::format("  estimate for {}{}: {}\n", kernel.calls == 1 ? "" : fmt::format("{} launches of ", kernel.calls),
                  printable(kernel_display_name(kernel.kernel)), duration_text(kernel.time_ns));
  const std::string columns = table(style, rows, 1);
  for (const std::string_view row : split_lines(columns)) text += fmt::format("    {}\n", row);
  return text;
}

}  // namespace

std::string estimate_summary(const TestResult& result) {
  const Estimate& estimate = *result.estimate;
  std::uint64_t launches = 0;
  for (const KernelEstimate& kernel : estimate.kernels) launches += kernel.calls;
  const auto counted = [](std::uint64_t count, const char* one, const char* many) {
    return fmt::format("{} {}", count, count == 1 ? one : many);
  };
  const std::string work = launches == 1 && estimate.copies.count == 0
                               ? ""
                               : " for " + counted(launches, "launch", "launches") + " and " +
                                     counted(estimate.copies.count, "copy", "copies");
  return fmt::format("about {} on the {}{}{}, limited by {}{}", duration_text(estimate.time_ns()), estimate.gpu,
                     estimated_size(result), work, name_of(estimate.bound_by()),
                     estimate.left_out.empty() ? "" : "; it leaves out " + join(estimate.left_out, ", "));
}

std::string resource_listing(const Style& style, const Estimate& estimate) {
  std::string text;
  for (const KernelEstimate& kernel : estimate.kernels) text += kernel_listing(style, kernel);
  return text;
}

std::string gpu_comparison(const Style& style, const KernelReport& report) {
  std::vector<std::string> gpus, candidates;
  std::map<std::pair<std::string, std::string>, std::string> cells;
  for (const TestResult& result : report.results) {
    if (!result.device || result.device->gpu) continue;
    const std::string gpu = result.device->model().name, candidate = result.label();
    if (std::ranges::count(gpus, gpu) == 0) gpus.push_back(gpu);
    if (std::ranges::count(candidates, candidate) == 0) candidates.push_back(candidate);
    const std::optional<Estimate>& estimate = result.estimate;
    cells[{candidate, gpu}] =
        estimate ? fmt::format("{} ({})", duration_text(estimate->time_ns()), name_of(estimate->bound_by()))
                 : name_of(result.verdict());
  }
  // Files that each name another GPU are not being compared across GPUs.
  if (cells.size() == candidates.size()) return {};
  Rows rows = {{{"Candidate"}}};
  for (const std::string& gpu : gpus) rows[0].push_back({gpu});
  for (const std::string& candidate : candidates) {
    rows.push_back({{candidate}});
    for (const std::string& gpu : gpus) rows.back().push_back({cells[{candidate, gpu}]});
  }
  return style.paint(Colour::bold, "Estimated times and their limits, which are not measurements") + "\n" +
         table(style, rows, 1);
}

}  // namespace warpgauge::report
