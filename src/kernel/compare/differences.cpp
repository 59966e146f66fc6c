#include "kernel/compare/differences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "kernel/run/unchecked_parts.hpp"

namespace warpgauge::kernel {
namespace {

class DifferenceList {
 public:
  void note(const std::string& what, const std::string& before, const std::string& after, bool decisive) {
    const auto shown = [](const std::string& text) { return text.empty() ? "none" : text; };
    if (before != after) all.push_back({what + ": " + shown(before) + " -> " + shown(after), decisive});
  }

  std::vector<Difference> all;
};

/// Returns the case that was timed or sampled, or else the case that the counters come from.
const CaseSummary& measured_case(const TestResult& result) {
  const CaseSummary& last = result.cases.back();
  return (result.timing && last.timed) || last.sampled ? last : result.cases.front();
}

void note_sizes(const CaseSummary& before, const CaseSummary& after, DifferenceList& list) {
  const auto values = [](const auto& pairs) {
    std::vector<std::string> texts;
    texts.reserve(pairs.size());
    for (const auto& pair : pairs) texts.push_back(fmt::format("{}", pair.second));
    return texts;
  };
  const auto text = [](const auto& pairs) {
    std::vector<std::string> parts;
    parts.reserve(pairs.size());
    for (const auto& [name, value] : pairs) parts.push_back(fmt::format("{}={}", name, value));
    return join(parts, " ");
  };
  if (values(before.scalars) != values(after.scalars)) {
    list.note("arguments", text(before.scalars), text(after.scalars), true);
  } else if (values(before.element_counts) != values(after.element_counts)) {
    // If the scalars are equal, different element counts may only mean one partial sum per block.
    list.note("elements", text(before.element_counts), text(after.element_counts), before.scalars.empty());
  }
}

std::string uncounted_operators(const TestResult& result) {
  for (const std::string& entry : result.not_checked) {
    const std::size_t open = entry.find('('), close = entry.find(')');
    if (entry.starts_with(pytorch_operators_left_out) && open < close) return entry.substr(open + 1, close - open - 1);
  }
  return {};
}

void note_timing(const Timing& before, const Timing& after, DifferenceList& list) {
  const auto latency = [](const Timing& timing) { return timing.launch_latency_excluded ? "left out" : "counted"; };
  list.note("mode", before.mode, after.mode, true);
  list.note("launch latency", latency(before), latency(after), true);
  if (before.sm_clock_mhz && after.sm_clock_mhz && std::abs(*after.sm_clock_mhz / *before.sm_clock_mhz - 1) > 0.01) {
    list.note("clock", fmt::format("{:.0f} MHz", *before.sm_clock_mhz), fmt::format("{:.0f} MHz", *after.sm_clock_mhz),
              false);
  }
}

}  // namespace

std::vector<Difference> differences_between(const TestResult& before, const TestResult& after) {
  DifferenceList list;
  if (before.device && after.device) {
    list.note("device", before.device->name, after.device->name, true);
    // A run that was stored without a modelled GPU had the default one.
    if (!before.device->gpu && !after.device->gpu)
      list.note("modelled GPU", before.device->model().name, after.device->model().name, true);
    if (const auto& ours = before.device->gpu, &theirs = after.device->gpu; ours && theirs) {
      if (list.all.empty()) list.note("GPU", ours->uuid, theirs->uuid, false);
      list.note("driver", ours->driver.value_or(""), theirs->driver.value_or(""), false);
    }
  }
  if (before.build && after.build) {
    list.note("compiler", before.build->compiler, after.build->compiler, false);
    list.note("architecture", before.build->architecture, after.build->architecture, false);
    list.note("flags", join(before.build->flags, " "), join(after.build->flags, " "), false);
  }
  if (!before.cases.empty() && !after.cases.empty()) note_sizes(measured_case(before), measured_case(after), list);
  // Work that is left to PyTorch is not counted, so it would seem to be free.
  if (!before.timing && !after.timing && !before.launches.empty() && !after.launches.empty())
    list.note("uncounted PyTorch operators", uncounted_operators(before), uncounted_operators(after), true);
  if (before.estimate && after.estimate && before.cases.empty() && !before.timing) {
    list.note("library calls that the estimate leaves out", join(before.estimate->left_out, ", "),
              join(after.estimate->left_out, ", "), true);
  }
  if (before.timing && after.timing) note_timing(*before.timing, *after.timing, list);
  return list.all;
}

}  // namespace warpgauge::kernel
